# There is no `bundle`, so this folder is searched for the class "upper".
name: upper

spouts:
  - {id: lines, className: file-lines, config: {path: "-"}}
bolts:
  - id: upper
  - {id: print, className: file-sink, config: {path: "-"}}
streams:
  - {from: lines, to: upper}
  - {from: upper, to: print}
