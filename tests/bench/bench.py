"""Measures an installed Bulkhead: bench.py PREFIX OUTPUT.json [MEASUREMENT...]"""

import json
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from product import Product, cpu_seconds, figure

BY_KEY = {"type": "FIELDS", "args": ["n"]}
TALLY = {"id": "tally", "parallelism": 2, "grouping": BY_KEY}


def sequence(**config):
    return {"id": "sequence", "config": config}


def executed(status):
    return status["components"][1]["executed"]


def state_size(product):
    for millions in (1, 3, 10):
        keys = millions * 1_000_000
        topology = product.write(sequence(count=keys, stay=True), TALLY, guarantee="exactly-once")
        start = time.monotonic()
        product.ask("submit", topology)
        status = product.await_status(lambda now, keys=keys: executed(now) == keys)
        peak = figure(status["pid"], "VmHWM")
        # Without this last checkpoint, a fill of under a second would pay for none.
        product.ask("kill", "bench", "--keep-state")
        yield f"{millions} million keys: filling and saving them", "s", time.monotonic() - start
        yield f"{millions} million keys: the worker's peak RSS", "MiB", peak
        start = time.monotonic()
        status = product.ask("submit", topology)
        yield f"{millions} million keys: resuming", "s", time.monotonic() - start
        assert status["components"][1]["stateKeys"] == keys
        product.ask("kill", "bench", "--purge")


def replace_pause(product):
    for version in range(6):
        topology = product.write(
            sequence(count=1 << 60, keys=1000),
            {"id": "gap"},
            guarantee="exactly-once",
            config={"version": version},
        )
        definition = json.loads(topology.read_text())
        definition["bolts"].append({"id": "tally", "parallelism": 2})
        definition["streams"].append({"from": "sequence", "to": "tally", "grouping": BY_KEY})
        topology.write_text(json.dumps(definition))
        product.ask("submit", topology, "--replace")
        product.await_status(lambda now: executed(now) > 0)
    gaps = re.findall(r"gap (\S+)", product.call("logs", "bench"))
    assert len(gaps) == 5
    for gap in gaps:
        yield "the stream's pause for a replace, 1,000 keys", "ms", float(gap) * 1000
    product.ask("kill", "bench", "--purge")


def slow_sink(product):
    # A hundred tasks, since one would take 17 minutes. Their queues hold 100,000 tuples together.
    sink = {"id": "sleepy", "parallelism": 100, "threads": "own"}
    spout = sequence(count=1_000_000, stay=True, tracked=False)
    product.ask("submit", product.write(spout, sink, config={"topology.queue.bytes": "32KiB"}))
    for count in (100_000, 1_000_000):
        status = product.await_status(lambda now, count=count: executed(now) >= count)
        yield (
            f"RSS before a sink of 1 ms, after {count:,} untracked inputs",
            "MiB",
            figure(status["pid"], "VmRSS"),
        )
    product.ask("kill", "bench", "--purge")


def idle(product):
    lines = product.folder / "lines"
    lines.write_text("one\n")
    spout = {"id": "file-lines", "config": {"path": str(lines), "follow": True}}
    sink = {"id": "file-sink", "config": {"path": "out"}}
    worker = product.ask("submit", product.write(spout, sink))["pid"]
    time.sleep(1.5)
    before = cpu_seconds(worker)
    time.sleep(3)
    yield (
        "an idle topology that follows a file: CPU",
        "% of a core",
        (cpu_seconds(worker) - before) / 3 * 100,
    )
    yield "an idle topology that follows a file: PSS", "MiB", figure(worker, "Pss", "smaps_rollup")
    product.ask("kill", "bench", "--purge")


MEASUREMENTS = {each.__name__: each for each in (state_size, replace_pause, slow_sink, idle)}


def main(prefix, output, *chosen):
    samples = defaultdict(list)
    with tempfile.TemporaryDirectory(dir=Path(output).parent) as folder:
        with Product(Path(prefix).resolve(), Path(folder).resolve()) as product:
            for _ in range(3):
                for name in chosen or MEASUREMENTS:
                    for what, unit, value in MEASUREMENTS[name](product):
                        samples[what, unit].append(value)
    rows = [
        {
            "what": what,
            "unit": unit,
            "median": statistics.median(values),
            "least": min(values),
            "most": max(values),
        }
        for (what, unit), values in samples.items()
    ]
    Path(output).write_text(json.dumps(rows, indent=2) + "\n")
    print("| | median | range |\n| --- | --- | --- |")
    for row in rows:
        print("| {what} | {median:.4g} {unit} | {least:.4g} to {most:.4g} |".format(**row))


if __name__ == "__main__":
    main(*sys.argv[1:])
