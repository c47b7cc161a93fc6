"""Answers GET /KEY with "value of KEY", once 100 requests are open, and drops many of them."""

import itertools
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

numbers = itertools.count(1)
crowded = threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        number = next(numbers)
        if number == 100:
            crowded.set()
        crowded.wait()
        if number % 5 == 0:
            return
        body = f"value of {self.path[1:]}".encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:3] if number % 7 == 0 else body)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256


server = Server(("127.0.0.1", 0), Handler)
print(server.server_port, "is the port", file=sys.stderr, flush=True)
server.serve_forever()
