"""The installed product, as the benchmark drives it."""

import json
import os
import re
import subprocess
import time
from pathlib import Path


def figure(pid, name, file="status"):
    """A size from /proc, in MiB."""
    return (
        int(re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)[1])
        / 1024
    )


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


class Product:
    def __init__(self, prefix, folder):
        self.program = prefix / "bin/bulkhead"
        self.folder = folder
        self.library = folder / "libworkloads.so"
        source = Path(__file__).with_name("workloads.cpp")
        flags = ["-std=c++17", "-O2", "-shared", "-fPIC", "-fvisibility=hidden"]
        subprocess.run(
            ["c++", *flags, "-I", prefix / "include", source, "-o", self.library], check=True
        )

    def __enter__(self):
        log = self.folder / "daemon.log"
        state = self.folder / "state"
        with log.open("w") as output:
            self.daemon = subprocess.Popen(
                [self.program, "serve", "--listen", "127.0.0.1:0", "--state-dir", state],
                stderr=output,
            )
        while not (found := re.search(r"listening on (\S+),", log.read_text())):
            if self.daemon.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.01)
        self.environment = os.environ | {
            "BULKHEAD_HOST": found[1],
            "BULKHEAD_TOKEN_FILE": str(state / "token"),
        }
        return self

    def __exit__(self, *error):
        self.daemon.terminate()
        self.daemon.wait()

    def call(self, *arguments):
        done = subprocess.run(
            [self.program, *arguments], env=self.environment, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return done.stdout

    def ask(self, *arguments):
        return json.loads(self.call(*arguments, "--json"))

    def write(self, spout, *bolts, name="bench", **more):
        """A chain of components. A bolt's "grouping" is that of its input."""
        ids = [component["id"] for component in (spout, *bolts)]
        streams = [
            {"from": source, "to": bolt["id"], "grouping": bolt.get("grouping")}
            for source, bolt in zip(ids, bolts, strict=False)
        ]
        plain = [{key: value for key, value in bolt.items() if key != "grouping"} for bolt in bolts]
        bundle = {"libraries": [str(self.library)]}
        file = self.folder / f"{name}.yaml"
        file.write_text(
            json.dumps(
                {
                    "name": name,
                    "bundle": bundle,
                    "spouts": [spout],
                    "bolts": plain,
                    "streams": streams,
                }
                | more
            )
        )
        return file

    def await_status(self, condition, name="bench"):
        while not condition(status := self.ask("status", name)):
            if status["state"] == "failed":
                raise RuntimeError(status["reason"])
            time.sleep(0.02)
        return status
