"""Tuples a second, beside the peers and beside Bulkhead with other settings."""

import contextlib
import copy

from product import Tenant
from sides import Baseline, Bulkhead, ExchangingBaseline, Peer
from workloads import CrossingNumbers, Numbers, Requests, Words, stage

ENGINES = ("Flink", "Jet", "Storm")
KEYED_STATE_STAGES = [stage("split"), stage("count-in-state", "FIELDS"), stage("word-sink")]


def race(sides, rounds=7, seconds=1):
    with contextlib.ExitStack() as started:
        for side in sides:
            started.enter_context(side).warm_up(seconds)
        for _ in range(rounds):
            for side in sides:
                yield side.name, "M/s", side.rate()
            sides = sides[::-1]


def beside_peers(product, workload, *others):
    return race(
        [
            *others,
            Bulkhead("Bulkhead", product, workload),
            Bulkhead("Bulkhead, with acks", product, workload, tracked=True),
            *(Peer(engine, product, workload) for engine in ENGINES),
            Peer("Storm", product, workload, tracked=True),
        ]
    )


def word_count(product):
    words = Words(product.folder)
    in_state = Words(product.folder)
    in_state.stages = KEYED_STATE_STAGES
    with_state = Bulkhead("Bulkhead, with keyed state", product, in_state)
    loops = Baseline(product, words), ExchangingBaseline(product, words)
    return beside_peers(product, words, *loops, with_state)


def log_parser(product):
    requests = Requests(product.folder)
    return beside_peers(product, requests, Baseline(product, requests))


def pass_through(product):
    return beside_peers(product, Numbers(product.folder))


def crossing(product):
    return beside_peers(product, CrossingNumbers(product.folder))


def confinement(product):
    words = Words(product.granted)
    return race(
        [
            Bulkhead("the administrator's", product, words),
            Bulkhead("a tenant's, confined", Tenant(product), words),
        ],
        rounds=15,
    )


def checkpoints(product):
    words = Words(product.folder)
    words.stages = KEYED_STATE_STAGES
    never = {"topology.checkpoint.interval.secs": "1h"}
    return race(
        [
            Bulkhead("without checkpoints", product, words, tracked=True, config=never),
            Bulkhead("exactly-once", product, words, tracked=True, guarantee="exactly-once"),
        ],
        rounds=5,
        seconds=4,
    )


def isolation(product):
    words = Words(product.folder)
    return race(
        [
            Bulkhead("in a namespace", product, words, flags=[]),
            Bulkhead("--no-isolation", product, words, flags=["--no-isolation"]),
        ],
        rounds=21,
        seconds=0.5,
    )


def against(product, other):
    """This installation and another, in turns, and this one with the other's plugins."""
    unchanged = copy.copy(product)
    unchanged.library = other.library
    words = Words(product.folder)
    in_state = Words(product.folder)
    in_state.stages = KEYED_STATE_STAGES
    for name, workload, options in (
        ("word count", words, {}),
        ("word count with acks", words, {"tracked": True}),
        ("word count, exactly-once", in_state, {"tracked": True, "guarantee": "exactly-once"}),
        ("pass-through", Numbers(product.folder), {}),
        ("crossing with acks", CrossingNumbers(product.folder), {"tracked": True}),
    ):
        sides = [
            Bulkhead(name, product, workload, **options),
            Bulkhead(f"{name}, the other's plugins", unchanged, workload, **options),
            Bulkhead(f"{name}, the other", other, workload, **options),
        ]
        yield from race(sides, rounds=11, seconds=0.25)


MEASUREMENTS = [word_count, log_parser, pass_through, crossing, checkpoints, isolation, confinement]
