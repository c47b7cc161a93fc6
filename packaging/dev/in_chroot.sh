#!/usr/bin/env bash
# in_chroot.sh ROOT COMMAND...: mounts what programs expect, and runs the command in there.
set -euo pipefail
mount --rbind /dev "$1/dev"
mount -t proc proc "$1/proc"
mount --rbind /sys "$1/sys"
exec chroot "$1" env -i HOME=/root PATH=/usr/sbin:/usr/bin "${@:2}"
