"""Speaks Storm's multilang protocol by hand. The argument says what it is."""

import json
import os
import subprocess
import sys
import time

unread = []


def read():
    text = ""
    while (line := sys.stdin.readline()) != "end\n":
        if not line:
            sys.exit(0)
        text += line
    return json.loads(text)


def send(**message):
    print(json.dumps(message, indent=1), "end", sep="\n", flush=True)


def emit(values, **more):
    """Returns the ids of the tasks that it went to."""
    send(command="emit", tuple=values, **more)
    while not isinstance(answer := read(), list):
        unread.append(answer)
    return answer


def first_time(name):
    marker = os.path.join(os.environ["BULKHEAD_DATA"], name)
    if os.path.exists(marker):
        return False
    open(marker, "w").close()
    return True


def spout():
    waiting = ["a", 7]
    while True:
        order = read()
        if order["command"] == "next" and waiting:
            if waiting[0] == 7 and first_time("died"):
                sys.exit("as planned")
            emit([str(waiting[0])], id=waiting.pop(0))
        elif order["command"] != "next":
            send(command="log", msg=f"{order['command']} {order.get('id')!r}")
        send(command="sync")


def bolt(role):
    batch = []
    while True:
        item = unread.pop(0) if unread else read()
        if item["stream"] == "__heartbeat":
            send(command="sync")
            continue
        if item["stream"] == "__tick":
            while batch:
                held = batch.pop(0)
                emit([held["tuple"][0], role], anchors=held["id"])
                send(command="ack", id=held["id"])
            continue
        value = item["tuple"][0]
        if role == "slow":
            time.sleep(0.05)
        if role == "hang" and first_time("hung"):
            sleeper = subprocess.Popen(["sleep", "1000"])
            print("sleeper", sleeper.pid, file=sys.stderr, flush=True)
            sleeper.wait()
        if value == "poison":
            sys.exit("poisoned")
        if role == "batch":
            batch.append(item)
            continue
        if value == "ignored" and first_time("ignored"):
            continue
        if value == "chatter":
            print("debugging")
        send(command="metrics", name="seen", params=1)
        tasks = emit([value, role], anchors=item["id"])
        send(command="log", msg=f"from task {item['task']} to {tasks}", level=3)
        send(command="ack", id=item["id"])


handshake = read()
open(os.path.join(handshake["pidDir"], str(os.getpid())), "w").close()
send(pid=os.getpid())
send(command="log", msg=f"in {os.path.basename(os.getcwd())} {json.dumps(handshake)}")
if sys.argv[1] == "spout":
    spout()
else:
    bolt(sys.argv[1])
