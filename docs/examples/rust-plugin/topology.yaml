# There is no `bundle`, so this folder is searched for the class "reverse".
name: reverse

spouts:
  - {id: lines, className: file-lines, config: {path: "-"}}
bolts:
  - id: reverse
  - {id: print, className: file-sink, config: {path: "-"}}
streams:
  - {from: lines, to: reverse}
  - {from: reverse, to: print}
