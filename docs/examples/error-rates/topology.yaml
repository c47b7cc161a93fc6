# Follows the access logs of nginx or Apache, and writes each minute's share of server errors:
#   cmake -B build && cmake --build build
#   bulkhead submit . --set 'logs=/var/log/nginx/*access.log'
name: error-rates
guarantee: exactly-once

bundle:
  libraries: [build/librates.so]

spouts:
  - {id: logs, className: file-lines, config: {path: "${logs}", follow: "${follow:-true}"}}
bolts:
  - {id: parse}
  - {id: rate, config: {lag: 10s}}
  - {id: rates, className: file-sink, config: {path: rates.jsonl, format: jsonl}}
  - {id: odd, className: file-sink, config: {path: odd.jsonl, format: jsonl}}
streams:
  - {from: logs, to: parse}
  - {from: parse, to: rate, grouping: {type: GLOBAL}}
  - {from: rate, to: rates}
  - {from: parse, to: odd, grouping: {streamId: unparsed}}
  - {from: rate, to: odd, grouping: {streamId: late}}
