"""The built-in bolts that compute: json-decode and aggregate."""

import json
import random
import subprocess
from datetime import UTC, datetime

from product import NATIVE
from sides import Bulkhead, Side
from throughput import race
from workloads import stage


class Payments:
    """Decodes three of the seven members of each JSON line."""

    source, tasks, lap = {"id": "text"}, 1, 20_000
    fields = {"card": "string", "amount": "integer", "at": "timestamp"}
    stages = [
        stage("decode", className="json-decode", config={"fields": fields}),
        stage("payment-sink"),
    ]

    def __init__(self, folder):
        self.path = folder / "payments"
        dice = random.Random(1)
        self.checksum = 0
        with self.path.open("w") as lines:
            for n in range(self.lap):
                time = datetime.fromtimestamp(1_769_860_800 + n / 8, UTC)
                payment = {
                    "id": n,
                    "at": time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
                    "card": f"card-{dice.randrange(5000)}",
                    "amount": dice.randrange(100, 100_000),
                    "currency": "EUR",
                    "shop": {"name": f"shop {dice.randrange(300)}", "country": "NO"},
                    "online": dice.random() < 0.5,
                }
                self.checksum += len(payment["card"]) + payment["amount"]
                print(json.dumps(payment, separators=(",", ":")), file=lines)

    def expect(self, laps):
        return self.lap * laps, self.checksum * laps


class Simdjson(Side):
    def __init__(self, product, workload):
        super().__init__("simdjson alone", workload)
        self.program = product.folder / "simdjson_loop"
        source = NATIVE / "simdjson_loop.cpp"
        compiler = ["c++", "-std=c++17", "-O3", "-DNDEBUG"]
        subprocess.run([*compiler, source, "-lsimdjson", "-o", self.program], check=True)

    def run(self, amount):
        return subprocess.check_output([self.program, self.workload.path, str(amount)], text=True)


def json_decode(product):
    payments = Payments(product.folder)
    return race(
        [
            Simdjson(product, payments),
            Bulkhead("json-decode", product, payments),
            Bulkhead("json-decode, with acks", product, payments, tracked=True),
        ]
    )


class Hops:
    """Counts and sums for each key, in windows that last `slides` slides.

    The events are spread so that there are as many results whatever the windows' length.
    """

    tasks, lap, path = 1, 1_000_000, ""
    keys, events_for_each_result = 100, 4

    def __init__(self, slides):
        self.slides = slides
        spread = {"keys": self.keys, "each": self.events_for_each_result, "slides": slides}
        self.source = {"id": "events", "eventTime": {"field": "at"}, "config": spread}
        config = {
            "window": {"hopping": f"{slides}s", "every": "1s"},
            "compute": {"n": "count", "total": "sum(amount)"},
        }
        self.stages = [
            stage("sums", "FIELDS", className="aggregate", config=config),
            stage("window-sink"),
        ]

    def expect(self, laps):
        """Each event has the amount 2, and is in `slides` windows."""
        events = self.lap * laps
        return events // self.events_for_each_result, 3 * events * self.slides


def hopping_window(product):
    sizes = (1, 10, 100, 1000)
    return race([Bulkhead(f"size / slide = {n}", product, Hops(n), tracked=True) for n in sizes])


MEASUREMENTS = [json_decode, hopping_window]
