#!/usr/bin/env bash
# check_package.sh FOLDER: checks the packages in it without installing them.
set -euo pipefail
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

lintian --allow-root --fail-on error "$1"/*.deb
for package in "$1"/*.deb; do dpkg-deb -x "$package" "$root"; done
# The threshold is in tenths.
systemd-analyze security --offline=true --threshold=20 "$(find "$root" -name bulkhead.service)" | tail -1
