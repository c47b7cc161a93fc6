#!/usr/bin/env bash
# Runs in the virtual machine at each of its two boots.
set -Eeuo pipefail
cd /trial
# Nothing should take the serial port for a terminal.
exec > >(cat) 2>&1
trap 'journalctl -u bulkhead -n 30 --no-pager; echo "FAILED at line $LINENO: $BASH_COMMAND"' ERR

cli() { runuser -u operator -- bulkhead "$@"; }
# status_is NAME JQ_CONDITION
status_is() { cli status "$1" --json | jq -e "$2" >/dev/null; }
journal_has() { [[ $(journalctl -u bulkhead -o cat "${@:2}") == *"$1"* ]]; }
service() { systemctl show -P "$1" bulkhead; }

await() {
  local deadline=$((SECONDS + 180))
  until "$@"; do
    ((SECONDS < deadline))
    sleep 0.5
  done
}

# submit NAME SPOUT BOLT MORE
submit() {
  cat >"$1.yaml" <<YAML
name: $1
bundle: {libraries: [libtrial.so], files: {own: $1.yaml}}
spouts: [{id: in, $2}]
bolts: [{id: out, $3}]
streams: [{from: in, to: out}]
${4:-}
YAML
  cli submit "$1.yaml"
}

# Its output must be exactly its input, whatever happens.
copy_is_exact() { cmp -s input /var/lib/bulkhead/data/copy/output; }
feed_copy() {
  local lines
  lines=$(wc -l <input)
  seq $((lines + 1)) $((lines + $1)) >>input
  sync input
}

install_and_use() {
  dpkg -i packages/*.deb >/dev/null
  systemctl is-active bulkhead
  useradd -g users -G bulkhead operator
  [[ $(runuser -u nobody -- bulkhead list 2>&1) == *"join the group bulkhead"* ]]
  submit talk "className: numbers, config: {stay: true}" "className: chatter"
  await journal_has "[talk/out:0] w0" TOPOLOGY=talk COMPONENT=out TASK=0 PRIORITY=4
  runuser -u operator -- grep -q w0 /var/lib/bulkhead/logs/talk/topology.log
  curl -fsS -H @<(echo "Authorization: Bearer $(</etc/bulkhead/read-token)") \
    http://127.0.0.1:7470/v1/topologies | jq -e '.[0].name == "talk"'
  : >input
  submit copy "className: file-lines, config: {path: /trial/input, follow: true}" \
    "className: file-sink, config: {path: output}" "guarantee: exactly-once"
  feed_copy 1000
  await copy_is_exact
  systemctl reload bulkhead
  await journal_has "reloaded the tokens"
  echo "ok: installed, submitted, in the journal"
}

hit_the_limits() {
  local daemon neighbour
  daemon=$(service MainPID)
  neighbour=$(cli status copy --json | jq .pid)
  submit hog "className: numbers, config: {count: 1000}" "className: costly, config: {keep: 1, sleep: 5}" \
    $'limits: {memory: 64MiB}\nconfig: {topology.restart.limit: 2}'
  await status_is hog '.state == "failed" and (.reason | contains("limits.memory, 64MiB"))'
  [[ $(journalctl -k -o cat) == *"Memory cgroup out of memory"* ]]
  [[ $(service MainPID) == "$daemon" ]]
  status_is copy ".pid == $neighbour"
  submit spin "className: numbers, config: {count: 1000000000}" "className: costly" "limits: {cpu: 0.25}"
  await status_is spin '.resources.cgroup and .resources.throttledSeconds > 1'
  cli status spin
  cli kill spin
  echo "ok: limits"
}

open_a_path() {
  local sink="className: file-sink, config: {path: /srv/out/numbers}"
  install -d -o bulkhead /srv/out
  [[ $(submit far "className: numbers" "$sink" 2>&1) == *"Read-only file system"* ]]
  mkdir /etc/systemd/system/bulkhead.service.d
  printf '[Service]\nReadWritePaths=/srv/out\n' >/etc/systemd/system/bulkhead.service.d/paths.conf
  systemctl daemon-reload
  feed_copy 50000
  systemctl restart bulkhead
  submit far "className: numbers" "$sink"
  await copy_is_exact
  echo "ok: a drop-in, and a restart"
}

upgrade() {
  local since
  since=$(date +@%s.%N)
  feed_copy 50000
  dpkg -i packages/next/*.deb >/dev/null
  await journal_has "[copy/bulkhead] active" --since "$since"
  await copy_is_exact
  journalctl -u bulkhead -o json --since "$since" | jq -ers '
    def when($text): map(select(.MESSAGE | tostring | contains($text)).__MONOTONIC_TIMESTAMP | tonumber);
    select(when("draining") | length == 1) |
    "ok: an upgrade, with a pause of \((when("[copy/bulkhead] active")[0] - when("draining")[0]) / 1e6) s"'
}

fill_the_disk() {
  local bytes
  # systemd needs room in these to start a hardened service.
  mount -t tmpfs none /tmp
  mount -t tmpfs none /var/tmp
  bytes=$(df -B1 --output=avail / | tail -1)
  fallocate -l $((bytes - 20000000)) filler
  cat /dev/zero >>filler || true
  sync
  cat /dev/zero >>filler || true
  cli kill hog --purge
  cat /dev/zero >>filler || true
  cli kill talk --purge
  cli trash empty
  cat /dev/zero >>filler || true
  cli repo gc --json | jq -e '.removedFiles >= 2'
  systemctl restart bulkhead
  cli list
  rm filler
  feed_copy 1000
  await copy_is_exact
  echo "ok: a full disk"
}

if [[ ! -e input ]]; then
  install_and_use
  hit_the_limits
  open_a_path
  upgrade
  fill_the_disk
  sync
  feed_copy 2000000
  await status_is copy '.components[1].executed > 100000'
  echo "cutting the power"
else
  systemctl is-active bulkhead
  await copy_is_exact
  status_is copy '.state == "active"'
  echo "ok: a power cut, with $(wc -l <input) lines copied exactly once"
  dpkg --purge bulkhead-dbgsym bulkhead-sdk bulkhead >/dev/null
  [[ ! -e /etc/bulkhead/token && -e /var/lib/bulkhead/data/copy/output ]]
  echo "all is well"
fi
