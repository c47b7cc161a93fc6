"""Appending the rows of a file to a table, beside psql's \\copy of that file."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from kafka import free_addresses

ROWS = 5_000_000
ROUNDS = 5
NOBODY = 65534


@contextlib.contextmanager
def server():
    """Yields its address. Its settings are the defaults, so it syncs each commit."""
    programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    (address,) = free_addresses(1)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
            options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        create = ["-D", "data", "-U", "bench", "-A", "trust", "-E", "UTF8", "--locale=C"]
        subprocess.run([programs / "initdb", *create], check=True, **options)
        host, port = address.split(":")
        serve = [programs / "postgres", "-D", "data", "-h", host, "-p", port, "-k", ""]
        log = Path(folder, "log")
        with log.open("w") as output, subprocess.Popen(serve, stderr=output, **options) as process:
            try:
                while "ready to accept connections" not in log.read_text():
                    if process.poll() is not None:
                        raise RuntimeError(log.read_text())
                    time.sleep(0.1)
                yield f"postgresql://bench@{address}/postgres"
            finally:
                process.send_signal(signal.SIGQUIT)


def postgres(product):
    rows = product.folder / "payments.tsv"
    with rows.open("w") as output:
        for n in range(ROWS):
            output.write(f"{n}\tcard-{n * 7919 % 100_000:06}\t{n % 9973}\tpaid at till {n % 97}\n")
    expected = f"{ROWS}|{ROWS * (ROWS - 1) // 2}\n"
    with server() as url:

        def psql(*statements):
            commands = [f"--command={each}" for each in statements]
            client = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url, *commands]
            return subprocess.check_output(client, cwd=product.folder, text=True)

        def with_bulkhead(guarantee):
            spout = {"id": "file-lines", "config": {"path": str(rows)}}
            sink = {"id": "postgres-sink", "config": {"url": url, "table": "payments"}}
            product.carry_out(product.write(spout, {"id": "payments"}, sink, guarantee=guarantee))

        sides = {
            "Bulkhead, at-least-once": partial(with_bulkhead, "at-least-once"),
            "Bulkhead, exactly-once": partial(with_bulkhead, "exactly-once"),
            "psql": partial(psql, f"\\copy payments from {rows.name}"),
        }
        columns = "id bigint, card text, amount integer, note text"
        psql(f"CREATE TABLE payments ({columns}) WITH (autovacuum_enabled = off)")
        for run, name in enumerate(list(sides) * (ROUNDS + 1)):
            psql("TRUNCATE payments", "CHECKPOINT")
            began = time.monotonic()
            sides[name]()
            seconds = time.monotonic() - began
            assert psql("SELECT count(*), sum(id) FROM payments") == expected
            # The first round has the server make its log files.
            if run >= len(sides):
                yield name, "k/s", ROWS / seconds / 1000


MEASUREMENTS = [postgres]
