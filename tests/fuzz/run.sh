#!/usr/bin/env bash
# run.sh FUZZ_BUILD RELEASE_BUILD: runs each fuzzer briefly, from real inputs and a fixed seed.
# FUZZ_RUNS sets how many inputs each tries. One that fails is left in FUZZ_BUILD.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work"/{archive,elf,manifest,project}
plugins=$2/tests/plugins

strip -o "$work/elf/plugin" "$plugins/libmissing-library.so"
strip -o "$work/elf/library" "$plugins/a/liba.so"
strip -o "$work/project/libplugin.so" "$plugins/libcrashing-constructor.so"
echo data >"$work/project/data"
cat >"$work/project/topology.yaml" <<'YAML'
name: seed
bundle: {files: {data: data}}
spouts: [{id: file-lines, config: {path: input}}]
bolts: [{id: broken}]
streams: [{from: file-lines, to: broken}]
YAML
"$2/bin/bulkhead" pack "$work/project" -o "$work/archive/seed.zip" >/dev/null
unzip -p "$work/archive/seed.zip" manifest.json >"$work/manifest/seed.json"
# With its entries stored and not deflated, a mutation reaches names and the manifest.
unzip -q "$work/archive/seed.zip" -d "$work/unpacked"
(cd "$work/unpacked" && zip -q -0 -r ../archive/stored.zip manifest.json topology.yaml bundle)

for reader in archive elf manifest; do
  "$1/tests/fuzz/fuzz-$reader" -seed=1 -runs="${FUZZ_RUNS:-20000}" -timeout=20 \
    -artifact_prefix="$1/" "$work/$reader" 2>"$work/log" || { tail -n 60 "$work/log"; exit 1; }
  echo "fuzz $reader: $(tail -n 1 "$work/log")"
done
