"""The disk backend, and savepoints."""

import time

from product import cpu_seconds, figure
from results import in_rounds, reported
from scale import TALLY, executed, sequence

ON_DISK = {"backend": "disk"}


def written(pid):
    """In MiB."""
    return figure(pid, "wchar", "io") / 1024


@in_rounds(3)
def disk_speed(product):
    cases = [(keys, backend) for keys in (1000, 100_000) for backend in ("memory", "disk")]
    for keys, backend in [*cases, (3_000_000, "disk")]:
        source = sequence(count=1 << 60, keys=keys)
        topology = product.write(
            source, TALLY, guarantee="exactly-once", state={"backend": backend}
        )
        worker = product.ask("submit", topology)["pid"]
        first = product.await_status(lambda now, keys=keys: executed(now) > 1.2 * keys)
        busy = cpu_seconds(worker)
        time.sleep(5)
        last = product.ask("status", "bench")
        busy = cpu_seconds(worker) - busy
        count = executed(last) - executed(first)
        what = f"{backend}, {keys:,} keys"
        yield what, "M tuples/s", count / (last["countedAt"] - first["countedAt"]) / 1e6
        yield f"{what}: CPU", "ns a tuple", busy / count * 1e9
        product.ask("kill", "bench", "--purge")
        product.ask("trash", "empty")


def fill(product, keys, backend):
    """Leaves the state of that many keys for the next submit."""
    spout = sequence(count=keys, stay=True)
    topology = product.write(spout, TALLY, guarantee="exactly-once", state={"backend": backend})
    product.ask("submit", topology)
    product.await_status(lambda now: executed(now) == keys)
    return topology


def disk_checkpoints(product):
    for size, changed in ((100_000, 1000), (3_000_000, 1000), (3_000_000, 100_000)):
        fill(product, size, "disk")
        topology = product.write(
            sequence(count=1 << 60, keys=changed),
            TALLY | {"className": "timed-tally"},
            guarantee="exactly-once",
            state=ON_DISK,
        )
        worker = product.ask("submit", topology, "--replace")["pid"]
        # The compactions that the fill has left come first.
        time.sleep(10)
        before = written(worker)
        earlier = len(reported(product.call("logs", "bench"))["checkpoint"])
        time.sleep(20)
        times = reported(product.call("logs", "bench"))["checkpoint"][earlier:]
        what = f"{changed:,} of {size:,} keys changed"
        for each in times:
            yield what, "ms", each / 1000
        # Each of the two tasks reports each checkpoint.
        yield f"{what}: written", "KiB", (written(worker) - before) * 1024 / (len(times) / 2)
        product.ask("kill", "bench", "--purge")
        product.ask("trash", "empty")


@in_rounds(3)
def savepoints(product):
    file = product.folder / "savepoint"
    for backend in ("memory", "disk"):
        topology = fill(product, 3_000_000, backend)
        for what, command in (
            ("a savepoint", ["savepoint", "bench", "-o", file]),
            ("reading one key", ["state", "bench", "tally", "--key", "7"]),
            ("a restore", ["submit", topology, "--replace", "--from-savepoint", file]),
        ):
            start = time.monotonic()
            product.ask(*command)
            yield f"{backend}, 3 million keys: {what}", "s", time.monotonic() - start
        product.ask("kill", "bench", "--purge")
        product.ask("trash", "empty")


MEASUREMENTS = [disk_speed, disk_checkpoints, savepoints]
