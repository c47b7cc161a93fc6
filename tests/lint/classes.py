"""Checks that the member functions of each class are defined in one source file."""

import re
import sys
from collections import defaultdict
from pathlib import Path

# A definition starts in the first column, and names its class before its parameters.
DEFINITION = re.compile(r"^(?![\s#/}])[^=(;\n]*?\b([A-Z]\w*)::(?:~?\w+|operator\S+?)\(", re.M)


def faults():
    files = defaultdict(set)
    for top in ("config", "daemon", "isolation", "wrappers"):
        for source in Path(top).rglob("*.cpp"):
            text = source.read_text()
            namespace = re.search(r"^namespace ([\w:]+)", text, re.M)
            for name in DEFINITION.findall(text):
                files[f"{namespace[1] if namespace else ''}::{name}"].add(str(source))
    for name, sources in sorted(files.items()):
        if len(sources) > 1:
            yield f"{name} is spread over {' and '.join(sorted(sources))}; split it into classes"


sys.exit("\n".join(faults()) or None)
