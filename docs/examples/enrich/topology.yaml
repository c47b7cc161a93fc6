# Looks each line of stdin up at URL/LINE, with 100 requests in flight:
#   cmake -B build && cmake --build build
#   seq 1000 | bulkhead run . --set url=http://127.0.0.1:8000/users/
name: enrich

bundle:
  libraries: [build/libenrich.so]

config:
  topology.max.spout.pending: 100

spouts:
  - {id: keys, className: file-lines, config: {path: "-"}}
bolts:
  - {id: look-up, config: {url: "${url}"}}
  - {id: print, className: file-sink, config: {path: "-"}}
streams:
  - {from: keys, to: look-up}
  - {from: look-up, to: print}
