# Keeps the lines of a file in a table, with a sink of its own:
#   cmake -B build && cmake --build build
#   psql "$DATABASE_URL" -c 'CREATE TABLE lines (line text)' \
#     -c 'CREATE TABLE markers (lineage text PRIMARY KEY, marker text)'
#   bulkhead run . --set input=CMakeLists.txt
name: connector
guarantee: exactly-once

bundle:
  libraries: [build/libline-table.so]

spouts:
  - {id: in, className: file-lines, config: {path: "${input}"}}
bolts:
  - {id: line-table, config: {url: "${ENV-DATABASE_URL}"}}
streams:
  - {from: in, to: line-table}
