"""An S3 server in memory, for the faults that a real one does not show on demand.

It has the bucket "bundles", checks every signature and digest, and uses continuation tokens and
upload ids with each character that is awkward in a query. It prints its port on stderr, and the
name of each request on stdout, such as "list", "part 2" or "get from 100".

The argument is a JSON file that is read for each request:

    {"secrets": ["..."], "token": "...", "faults": {"part 2": ["500 InternalError", "cut"]}}

The requests of one name take its faults in turn. A fault is a status and an error code, or:

    cut       closes the connection in the middle of the answer, after the work is done
    hang      never answers
    rotate    renames the file "next" to "credentials", and answers that the token has expired
    whole     ignores the range that was asked for
    no-token  leaves the continuation token out
    loop      gives the continuation token of the first page again
"""

import hashlib
import hmac
import json
import re
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, quote
from xml.etree import ElementTree
from xml.sax.saxutils import escape

AWKWARD = "a+b/c=d &e%2Bf?#~*é<"
PAGE = 30
PLAN = Path(sys.argv[1])
objects = {}
uploads = {}
seen = Counter()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def etag(data):
    return f'"{sha256(data)[:32]}"'


def xml(root, inside="", **fields):
    inside += "".join(f"<{name}>{escape(str(text))}</{name}>" for name, text in fields.items())
    return f"<{root}>{inside}</{root}>"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=()):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in (("Content-Length", len(body)), *headers):
            self.send_header(name, value)
        self.end_headers()
        if self.fault == "cut":
            body = body[: len(body) // 2]
            self.close_connection = True
        if self.command != "HEAD":
            self.wfile.write(body)

    def refuse(self, status, code):
        message = f"refused with the token {self.headers['x-amz-security-token']}"
        region = [("x-amz-bucket-region", "eu-north-1")] if status == 301 else []
        self.answer(status, xml("Error", Code=code, Message=message), region)

    def is_signed(self, path, secret):
        scope, names, signature = re.fullmatch(
            r"AWS4-HMAC-SHA256 Credential=node/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)",
            self.headers["Authorization"],
        ).groups()
        needed = {name.lower() for name in self.headers if name.lower().startswith("x-amz-")}
        query = "&".join(f"{name}={quote(self.query[name], '')}" for name in sorted(self.query))
        headers = "".join(f"{name}:{self.headers[name]}\n" for name in names.split(";"))
        request = [self.command, path, query, headers, names, sha256(self.body)]
        digest = sha256("\n".join(request).encode())
        key = f"AWS4{secret}".encode()
        text = f"AWS4-HMAC-SHA256\n{self.headers['x-amz-date']}\n{scope}\n{digest}"
        for step in (*scope.split("/"), text):
            key = hmac.digest(key, step.encode(), "sha256")
        return key.hex() == signature and needed <= set(names.split(";"))

    def name(self):
        if "partNumber" in self.query:
            return f"part {self.query['partNumber']}"
        if "uploadId" in self.query:
            return "complete" if self.command == "POST" else "abort"
        if "uploads" in self.query:
            return "create"
        if "list-type" in self.query:
            return "next page" if "continuation-token" in self.query else "list"
        return f"get from {self.start}" if self.start else self.command.lower()

    def serve(self):
        path, _, query = self.path.partition("?")
        self.query = dict(parse_qsl(query, keep_blank_values=True))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.key = path.removeprefix("/bundles/")
        plan = json.loads(PLAN.read_text())
        name = self.name()
        faults = plan.get("faults", {}).get(name, [])
        self.fault = faults[seen[name]] if seen[name] < len(faults) else ""
        seen[name] += 1
        print(name, flush=True)
        if not any(self.is_signed(path, secret) for secret in plan.get("secrets", ["open-sesame"])):
            self.refuse(403, "SignatureDoesNotMatch")
        elif self.headers["x-amz-security-token"] != plan.get("token"):
            self.refuse(400, "InvalidToken")
        elif self.fault == "hang":
            threading.Event().wait()
        elif self.fault == "rotate":
            PLAN.with_name("next").rename(PLAN.with_name("credentials"))
            self.refuse(400, "ExpiredToken")
        elif self.fault[:3].isdigit():
            self.refuse(int(self.fault[:3]), self.fault[4:])
        elif "uploadId" in self.query and self.query["uploadId"] not in uploads:
            self.refuse(404, "NoSuchUpload")
        else:
            getattr(self, "on_" + name.split()[0])()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def on_list(self):
        first = int(self.query.get("continuation-token", "0").removeprefix(AWKWARD))
        end = first + min(PAGE, int(self.query["max-keys"]))
        keys = sorted(key for key in objects if key.startswith(self.query["prefix"]))
        page = "".join(xml("Contents", Key=key, Size=len(objects[key])) for key in keys[first:end])
        fields = {"IsTruncated": "true" if end < len(keys) else "false"}
        if end < len(keys) and self.fault != "no-token":
            fields["NextContinuationToken"] = f"{AWKWARD}{PAGE if self.fault == 'loop' else end}"
        self.answer(200, xml("ListBucketResult", page, **fields))

    def on_get(self):
        if self.key not in objects:
            self.refuse(404, "NoSuchKey")
        elif self.start and self.fault != "whole":
            self.answer(206, objects[self.key][self.start :])
        else:
            self.answer(200, objects[self.key])

    on_next = on_list
    on_head = on_get

    def on_put(self):
        objects[self.key] = self.body
        self.answer(200)

    def on_create(self):
        upload = f"{AWKWARD}{seen['create']}"
        uploads[upload] = {}
        self.answer(200, xml("InitiateMultipartUploadResult", UploadId=upload))

    def on_part(self):
        uploads[self.query["uploadId"]][self.query["partNumber"], etag(self.body)] = self.body
        self.answer(200, headers=[("ETag", etag(self.body))])

    def on_complete(self):
        parts = uploads.pop(self.query["uploadId"])
        objects[self.key] = b"".join(
            parts[part.findtext("{*}PartNumber"), part.findtext("{*}ETag")]
            for part in ElementTree.fromstring(self.body)
        )
        self.answer(200, "\n  " + xml("CompleteMultipartUploadResult", Key=self.key))

    def on_abort(self):
        del uploads[self.query["uploadId"]]
        self.answer(204)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"{server.server_port} is the port", file=sys.stderr, flush=True)
server.serve_forever()
