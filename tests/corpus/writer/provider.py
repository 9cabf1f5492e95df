"""A provider on loopback that behaves as each request asks it to.

An actor names the behaviour in the first line of its message, and a reviewer in its model's name.
`500+ok` is a 500 the first time that those bytes come, and an answer from then on.
"""

import json
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.corpus.writer import replies
from tests.corpus.writer.reviewers import REVIEWERS, review

FORMATS = {"/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "messages"}


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.seen, self.closing = Counter(), threading.Event()
        # The behaviour `hold` releases `held`, and answers once `let_go` is released.
        self.held, self.let_go = threading.Semaphore(0), threading.Semaphore(0)


@contextmanager
def serving():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        try:
            yield provider
        finally:
            provider.closing.set()
            provider.shutdown()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        data = self.rfile.read(int(self.headers["content-length"]))
        body, self.format, self.close_connection = json.loads(data), FORMATS[self.path], True
        said = [message["content"] for message in body.get("messages") or body["input"]]
        sequence = (said[0].partition("\n")[0] if body["model"] == "m" else body["model"]).split("+")
        behaviour = sequence[min(self.server.seen[data], len(sequence) - 1)]
        self.server.seen[data] += 1
        with suppress(ConnectionError):
            if behaviour in REVIEWERS:
                text = "\n".join([body.get("system") or body.get("instructions") or "", *said])
                self.send(200, replies.document(self.format, review(behaviour, text)))
            elif behaviour.startswith("stream-"):
                self.stream(behaviour)
            else:
                self.answer(behaviour)

    def answer(self, behaviour):
        document = replies.document(self.format, "ok", truncated=behaviour == "truncated")
        match behaviour:
            case "ok" | "truncated":
                self.send(200, document)
            case "no-usage":
                self.send(200, document | {"usage": None})
            case "hold":
                self.server.held.release()
                self.server.let_go.acquire()
                self.send(200, document)
            case "silence":
                self.server.closing.wait()
            case "dropped":
                pass
            case _:
                self.send(*replies.ERRORS[behaviour])

    def stream(self, behaviour):
        opening, *rest = replies.events(self.format, "ok")
        self.begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        self.events(opening)
        match behaviour:
            case "stream-cut":
                return
            case "stream-stall":
                self.server.closing.wait()
            case "stream-pings":
                while not self.server.closing.wait(1):
                    self.events({"type": "ping"}) if self.format == "messages" else self.chunk(": ping\n\n")
            case "stream-ok":
                self.events(*rest)
            case "stream-no-end":
                pass
            case _:
                self.events(replies.error_event(self.format, *replies.STREAM_ERRORS[behaviour]))
        self.chunk("")

    def send(self, status, body):
        is_page = isinstance(body, str)
        data = (body if is_page else json.dumps(body)).encode()
        headers = {"content-type": "text/html" if is_page else "application/json"}
        if status in (429, 529):
            headers |= {"retry-after": 1, "x-ratelimit-remaining-tokens": 0}
        self.begin(status, headers | {"content-length": len(data)})
        self.wfile.write(data)

    def begin(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def events(self, *events):
        for event in events:
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            self.chunk(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n")

    def chunk(self, text):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))
