# Submit it with --set release=1, and again with --set release=2: both run in one process.
name: units-${release}
worker: shared

bundle:
  libraries: ["build/libmeasure${release}.so"]

spouts:
  - id: measure
bolts:
  - id: log
streams:
  - {from: measure, to: log}
