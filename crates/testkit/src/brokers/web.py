"""Receives webhooks and EPCIS documents for the tests.

POST /hook       a signed webhook
POST /private    the same, with the bearer token "let-me-in"
POST /slow       the same, but one of over 2,000 bytes never finishes
POST /endless    the same, but the answer's body never comes
POST /moved      a redirect to /hook
POST /capture    an EPCIS document, stored only once its job has been asked about twice
GET  /capture/ID that job
POST /busy       as /capture, but the first ten questions about its job get 429
"""

import json
import re
import ssl
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

LOCK = threading.Lock()
JOBS: dict[str, dict[str, Any]] = {}


def keep(name: str, events: list[Any]) -> None:
    with LOCK, open(f"{name}.jsonl", "a") as file:
        file.write("".join(json.dumps(event) + "\n" for event in events))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if Path("stalled").exists() and Path("stalled").read_text():
            time.sleep(3600)
        elif self.path == "/slow" and len(body) > 2000:
            time.sleep(3600)
        elif self.path == "/moved":
            self.answer(307, "", "/hook")
        elif self.path == "/private" and self.headers["Authorization"] != "Bearer let-me-in":
            self.answer(401, "")
        elif self.path in ("/capture", "/busy"):
            events, path = json.loads(body)["epcisBody"]["eventList"], f"{self.path}/{uuid.uuid4()}"
            keep("posted", events)
            JOBS[path] = {"events": events, "asked": -10 if self.path == "/busy" else 0}
            self.answer(202, "", path)
        else:
            self.hook(body)

    def do_GET(self) -> None:
        job = JOBS.get(self.path)
        if job is None:
            return self.answer(404, "")
        job["asked"] += 1
        if job["asked"] <= 0:
            return self.answer(429, "")
        running = job["asked"] < 2
        success = running or all(event.get("tagvouch:label") != "refuse" for event in job["events"])
        if success and not running:
            keep("capture", job["events"])
        errors = [] if success else [{"type": "epcisException:ValidationException"}]
        self.answer(200, json.dumps({"running": running, "success": success, "errors": errors}))

    def hook(self, body: bytes) -> None:
        try:
            message = Webhook(Path("secret").read_text()).verify(body, dict(self.headers))
        except WebhookVerificationError:
            return self.answer(401, "")
        events = message["data"] if message["type"] == "verification.batch" else [message["data"]]
        if any(event.get("label") == "refuse" for event in events):
            return self.answer(422, "not that one")
        keep("hook", [event | {"webhook-id": self.headers["webhook-id"]} for event in events])
        if self.path == "/endless":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n")
            time.sleep(3600)
        self.answer(200, "")

    def answer(self, status: int, body: str, location: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(body.encode())


def serve(port: str, tls_port: str) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.pem")
    secure = ThreadingHTTPServer(("127.0.0.1", int(tls_port)), Handler)
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    threading.Thread(target=secure.serve_forever).start()
    ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()


def validate(schema: str, *documents: str) -> None:
    from jsonschema import Draft7Validator, FormatChecker  # type: ignore[import-untyped]

    # The package checks URIs only if another is installed. These are RFC 3986's characters.
    uri = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:([A-Za-z0-9._~:/?#@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})*")
    formats = FormatChecker(["date-time"])
    formats.checks("uri")(lambda text: not isinstance(text, str) or uri.fullmatch(text))
    validator = Draft7Validator(json.loads(Path(schema).read_bytes()), format_checker=formats)
    for document in documents:
        validator.validate(json.loads(Path(document).read_bytes()))


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(*sys.argv[2:])
    else:
        validate(*sys.argv[2:])
