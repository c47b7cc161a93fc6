"""A server for http-sink on loopback. It prints one JSON object for each request.

The file `mode` in its folder says how it answers. With a certificate and a key as arguments, it
speaks TLS.
"""

import json
import random
import socket
import ssl
import struct
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

lock = threading.Lock()
chance = random.Random(1)
in_flight = 0
FAULTS = ["stall", "reset", "late reset", "429", "500", "late 500"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        global in_flight
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        with lock:
            in_flight += 1
            action = self.choose(body)
            request = {
                "action": action,
                "taken": action in ("200", "slow", "stall", "late reset", "late 500"),
                "time": time.monotonic(),
                "inFlight": in_flight,
                "method": self.command,
                "path": self.path,
                "headers": dict(self.headers),
                "body": body,
            }
            print(json.dumps(request), flush=True)
        time.sleep({"stall": 1, "slow": 0.2}.get(action, 0))
        with lock:
            in_flight -= 1
        self.answer(action)

    do_PUT = do_POST

    def choose(self, body):
        """A mode is an action, `unsteady`, or a status and the text that gets it."""
        mode = Path("mode").read_text()
        if mode == "unsteady":
            return chance.choice(FAULTS) if chance.random() < 0.3 else "200"
        action, _, text = mode.partition(" for ")
        return action if text in body else "200"

    def answer(self, action):
        if action in ("stall", "reset", "late reset"):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()
            self.close_connection = True
            return
        login = str(self.headers["Authorization"])
        escaped = login.replace("/", "\\/")
        text = f"no luck at {self.path} with {login} {escaped} {login.replace('/', '%2F')}".encode()
        self.send_response(200 if action == "slow" else int(action[-3:]))
        if action == "pause 429":
            self.send_header("Retry-After", "2")
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
if len(sys.argv) > 1:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*sys.argv[1:])
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, "is the port", file=sys.stderr, flush=True)
server.serve_forever()
