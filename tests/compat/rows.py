"""Reads the rows of the suite from the first lines of the probes."""

import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent


@dataclass
class Row:
    source: Path
    title: str
    work: str
    origin: str  # "debian" or "conda"
    packages: list[str]
    modules: list[str]
    flags: list[str]
    answer: str

    @property
    def name(self):
        return self.source.stem


def read_row(source):
    (title, work), *rest = re.findall(r"^// (.+?): (.*)", source.read_text().split("\n\n")[0], re.M)
    keys = {key: " ".join(text for name, text in rest if name == key) for key, _ in rest}
    origin = "conda" if "conda" in keys else "debian"
    lists = (keys.get(key, "").split() for key in (origin, "pkg-config", "flags"))
    return Row(source, title, work, origin, *lists, keys["answer"])


def all_rows():
    return sorted(map(read_row, (FOLDER / "probes").iterdir()), key=lambda row: row.title.lower())
