# bulkhead run . --set input=- --set output=- < some.txt
name: wordcount

bundle:
  libraries: [build/libwordcount.so]

spouts:
  - {id: lines, className: file-lines, config: {path: "${input}"}}

bolts:
  - {id: words, parallelism: 2}
  - {id: tally, parallelism: 2}
  - {id: save, className: file-sink, config: {path: "${output}", mode: replace}}

streams:
  - {from: lines, to: words}
  - {from: words, to: tally, grouping: {type: FIELDS, args: [word]}}
  - {from: tally, to: save, grouping: {type: GLOBAL}}
