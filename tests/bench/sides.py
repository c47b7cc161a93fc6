"""What is compared. A side's `run` takes each source task's amount, and returns its report."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

from results import reported

PEERS = Path(__file__).with_name("peers")
# What Hazelcast asks for, to run at its best.
OPEN_MODULES = [
    "--add-modules=java.se",
    "--add-exports=java.base/jdk.internal.ref=ALL-UNNAMED",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
    "--add-opens=java.management/sun.management=ALL-UNNAMED",
    "--add-opens=jdk.management/com.sun.management.internal=ALL-UNNAMED",
]


class Side(contextlib.AbstractContextManager):
    warm_ups = 2
    is_tracked = False

    def __init__(self, name, workload):
        self.name = name
        self.workload = workload
        self.laps = 1
        self.report = {}

    def __exit__(self, *error):
        pass

    def expect(self):
        return self.workload.expect(self.laps * self.workload.tasks)

    def warm_up(self, seconds):
        """Also finds the number of laps that lasts that long."""
        for _ in range(self.warm_ups):
            laps_a_second = self.laps / self.time()
            self.laps = max(1, round(laps_a_second * seconds))

    def time(self):
        """From the first tuple of a source to the last at a sink, once the results are checked."""
        amount = self.laps * self.workload.lap
        report = self.report = reported(self.run(amount))
        tuples, checksum = self.expect()
        acks = amount * self.workload.tasks if self.is_tracked else 0
        found = sum(report["tuples"]), sum(report["checksum"]) % 2**64, sum(report["acked"])
        if found != (wanted := (tuples, checksum % 2**64, acks)):
            raise RuntimeError(f"{self.name}: tuples, checksum and acks are {found}, not {wanted}")
        return (max(report["ended"]) - min(report["began"])) / 1e9

    def rate(self):
        """Millions of tuples a second at the sinks."""
        return self.expect()[0] / self.time() / 1e6


class Baseline(Side):
    def __init__(self, product, workload):
        super().__init__("hand-written loop", workload)
        self.program = product.baseline

    def expect(self):
        return [total * self.workload.tasks for total in self.workload.expect(self.laps)]

    def run(self, amount):
        command = [self.program, self.workload.kind, self.workload.path, str(amount)]
        return subprocess.check_output(command, text=True)


class ExchangingBaseline(Side):
    """Counts each word on one thread only, as an engine has to."""

    def __init__(self, product, workload):
        super().__init__("the loop, exchanging words", workload)
        self.program = product.baseline

    def run(self, amount):
        command = [self.program, "exchange", self.workload.path, str(amount)]
        return subprocess.check_output(command, text=True)


class Bulkhead(Side):
    """Under the daemon, or else under `run` with the `flags`."""

    def __init__(self, name, product, workload, tracked=False, flags=None, **topology):
        super().__init__(name, workload)
        self.product = product
        self.is_tracked = tracked
        self.flags = flags
        self.topology = topology

    def run(self, amount):
        work = self.workload
        config = {"amount": amount, "tracked": self.is_tracked, "path": str(work.path)}
        parts = [work.source | {"config": work.source.get("config", {}) | config}, *work.stages]
        parts = [part | {"parallelism": work.tasks} for part in parts]
        file = self.product.write(*parts, **self.topology)
        if self.flags is None:
            return self.product.carry_out(file)
        return self.product.call("run", file, *self.flags)


class Peer(Side):
    """An engine in a JVM, which stays warm between its runs and is frozen during the others'."""

    warm_ups = 6

    def __init__(self, engine, product, workload, tracked=False):
        super().__init__(f"{engine}, with acks" if tracked else engine, workload)
        self.engine = engine
        self.is_tracked = tracked
        self.folder = product.folder / self.name
        jars = product.folder.parent / "peers" / engine.lower() / "*"
        self.class_path = f"{jars}:{self.folder}"
        if not self.folder.exists():
            sources = [PEERS / "Run.java", PEERS / "Work.java", *PEERS.glob(f"{engine}*.java")]
            options = ["-nowarn", "-proc:none", "-cp", self.class_path, "-d", self.folder]
            subprocess.run(["javac", *options, *sources], check=True, capture_output=True)

    def __enter__(self):
        work = self.workload
        heap = ["-XX:+UseParallelGC", "-Xms2g", "-Xmx2g"]
        properties = [*OPEN_MODULES, f"-Dacks={self.is_tracked}", f"-Djava.io.tmpdir={self.folder}"]
        main = [f"{self.engine}Peer", work.kind, str(work.tasks), work.path]
        shutil.rmtree(self.folder / "zookeeper", ignore_errors=True)
        self.launched = time.monotonic_ns()
        with (self.folder / "errors").open("a") as errors:
            self.jvm = subprocess.Popen(
                ["java", *heap, *properties, "-cp", self.class_path, *main],
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        return self

    def __exit__(self, *error):
        self.jvm.kill()
        self.jvm.communicate()

    def run(self, amount):
        os.kill(self.jvm.pid, signal.SIGCONT)
        print(amount, self.expect()[0], file=self.jvm.stdin, flush=True)
        deadline = threading.Timer(60, self.jvm.kill)
        deadline.start()
        try:
            with (self.folder / "errors").open("a") as errors:
                for line in self.jvm.stdout:
                    if line.startswith("began="):
                        os.kill(self.jvm.pid, signal.SIGSTOP)
                        return line
                    if " INFO " not in line:
                        errors.write(line)
        finally:
            deadline.cancel()
        log = (self.folder / "errors").read_text()[-4000:]
        raise RuntimeError(f"{self.name} ended or hung:\n{log}")
