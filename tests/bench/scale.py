"""Large state, a replace, and a slow sink."""

import json
import re
import time

from product import figure
from results import in_rounds, reported

BY_KEY = {"type": "FIELDS", "args": ["n"]}
TALLY = {"id": "tally", "parallelism": 2, "grouping": BY_KEY}


def sequence(**config):
    return {"id": "sequence", "config": config}


def executed(status):
    return status["components"][1]["executed"]


@in_rounds(3)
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


def checkpoint_pause(product):
    source = sequence(count=1 << 60, keys=10_000_000)
    tally = TALLY | {"className": "paused-tally"}
    product.ask("submit", product.write(source, tally, guarantee="exactly-once"))
    while len(pauses := reported(product.call("logs", "bench"))["pause"]) < 30:
        time.sleep(1)
    product.ask("kill", "bench", "--purge")
    for pause in pauses:
        yield "a task's longest pause in a checkpoint of 10 million keys", "ms", pause / 1000
    yield "the longest of all", "ms", max(pauses) / 1000


@in_rounds(3)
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


@in_rounds(3)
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


MEASUREMENTS = [state_size, checkpoint_pause, replace_pause, slow_sink]
