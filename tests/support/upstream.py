"""A model provider on loopback, written from the published formats and not from sealrun's own renderer."""

import json
import select
import socket
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input": 1000, "cached_input": 400, "output": 51, "reasoning": 11}


@dataclass
class Received:
    path: str
    headers: dict
    raw: bytes
    at: float = field(default_factory=time.monotonic)

    @property
    def body(self):
        return json.loads(self.raw)


@dataclass
class ToolUse:
    name: str
    arguments: dict
    id: str


@dataclass
class Served:
    """A response. A piece is bytes to send at once, seconds to sleep, or a threading.Event to wait for."""

    pieces: list
    # None closes the connection before any response.
    status: int | None = 200
    headers: dict = field(default_factory=lambda: {"content-type": "application/json"})
    cut: bool = False


def says(request, text="ok", usage=USAGE):
    """The answer in the request's format, streamed if it asks for that."""
    formats = {"completions": _chat, "messages": _messages}
    render = formats.get(request.path.partition("?")[0].rpartition("/")[2], _responses)
    pieces = render(request.body, text, usage)
    kind = "text/event-stream" if request.body.get("stream") else "application/json"
    return Served(pieces, headers={"content-type": kind})


def uses(request, tool, usage=USAGE, **arguments):
    """A call of one tool, in the Responses or the Messages format."""
    return says(request, ToolUse(tool, arguments, f"call_{zlib.crc32(request.raw):08x}"), usage)


def runs(request, command, usage=USAGE):
    """A shell command, through the tool that Claude Code or Codex has for it."""
    if "/messages" in request.path:
        return uses(request, "Bash", usage, command=command)
    return uses(request, "exec_command", usage, cmd=command)


def steps_taken(request):
    """How many tool outputs the conversation holds."""
    return sum(request.raw.count(b'"type":"%b"' % kind) for kind in (b"tool_result", b"function_call_output"))


def fails(status, message="no", code=None, headers=None, **more):
    served = Served([json.dumps({"error": {"message": message, "code": code, **more}}).encode()], status)
    served.headers |= headers or {}
    return served


def in_turn(*answers):
    """Gives each answer once, and the last from then on. Each is a Served, or a function that makes one."""
    left = list(answers)

    def answer(request):
        found = left.pop(0) if len(left) > 1 else left[0]
        return found(request) if callable(found) else found

    return answer


def _counts(usage, taken, given):
    if usage is None:
        return None
    return {
        taken: usage["input"],
        given: usage["output"],
        f"{taken}_details": {"cached_tokens": usage.get("cached_input", 0)},
        f"{given}_details": {"reasoning_tokens": usage.get("reasoning", 0)},
        "total_tokens": usage["input"] + usage["output"],
    }


def _responses(body, text, usage):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
    blank, delta = {"content": []}, {"type": "response.output_text.delta", "content_index": 0, "delta": text}
    if isinstance(text, ToolUse):
        arguments = json.dumps(text.arguments)
        item = {"type": "function_call", "call_id": text.id, "name": text.name, "arguments": arguments}
        blank = {"arguments": ""}
        delta = {"type": "response.function_call_arguments.delta", "delta": arguments}
    begun = {"id": "resp_1", "object": "response", "model": body.get("model"), "status": "in_progress"}
    counts = _counts(usage, "input_tokens", "output_tokens")
    whole = {**begun, "status": "completed", "output": [item], "error": None, "usage": counts}
    if not body.get("stream"):
        return [json.dumps(whole).encode()]
    events = [
        {"type": "response.created", "response": begun},
        {"type": "response.output_item.added", "output_index": 0, "item": item | blank},
        delta | {"output_index": 0},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in events]


def _chat(body, text, usage):
    head = {"id": "chatcmpl-1", "model": body.get("model")}
    counts = _counts(usage, "prompt_tokens", "completion_tokens")
    if not body.get("stream"):
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        return [json.dumps({**head, "choices": [choice], "usage": counts}).encode()]
    deltas = [{"role": "assistant", "content": ""}, {"content": text[:1]}, {"content": text[1:]}]
    chunks = [{"choices": [{"index": 0, "delta": delta}], "usage": None} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": [], "usage": counts})
    return [*(f"data: {json.dumps(head | chunk)}\n\n".encode() for chunk in chunks), b"data: [DONE]\n\n"]


def _messages(body, text, usage):
    counts = usage and {
        "input_tokens": usage["input"] - usage.get("cached_input", 0) - usage.get("cache_write_input", 0),
        "cache_read_input_tokens": usage.get("cached_input", 0),
        "cache_creation_input_tokens": usage.get("cache_write_input", 0),
        "output_tokens": usage["output"],
    }
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": body.get("model")}
    if not body.get("stream"):
        content = [{"type": "text", "text": text}]
        return [json.dumps({**head, "content": content, "stop_reason": "end_turn", "usage": counts}).encode()]
    first, last = counts and {**counts, "output_tokens": 1}, counts and {"output_tokens": usage["output"]}
    block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn"
    if isinstance(text, ToolUse):
        block, reason = {"type": "tool_use", "id": text.id, "name": text.name, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(text.arguments)}
        head["id"] = f"msg_{text.id}"
    events = [
        {"type": "message_start", "message": {**head, "content": [], "stop_reason": None, "usage": first}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "ping"},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": last},
        {"type": "message_stop"},
    ]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in events]


class Upstream(ThreadingHTTPServer):
    """A context manager. Set `answer` to a function from a Received to a Served."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer=says, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer = answer
        self.requests = []
        self.base_url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        # For a manifest.
        self.providers = {"main": {"base_url": self.base_url}}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def handle(self):
        # Tests end clients on purpose.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        request = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, raw)
        self.server.requests.append(request)
        served = self.server.answer(request)
        if served.status is None:
            self.close_connection = True
            return
        self.send_response(served.status)
        for name, value in {**served.headers, "transfer-encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in served.pieces:
            if isinstance(piece, threading.Event):
                piece.wait(120)
            elif isinstance(piece, float):
                time.sleep(piece)
            else:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        if served.cut:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")


class Tunnel(ThreadingHTTPServer):
    """A CONNECT proxy that leads to one Upstream and nowhere else. A context manager."""

    daemon_threads = True

    def __init__(self, upstream, credentials=None):
        super().__init__(("127.0.0.1", 0), _TunnelHandler)
        self.target, self.credentials = upstream.server_address, credentials
        self.address = f"127.0.0.1:{self.server_port}"
        # The target of each CONNECT, and every byte that a client sent.
        self.targets, self.seen = [], b""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    __exit__ = Upstream.__exit__


class _TunnelHandler(_Handler):
    def do_CONNECT(self):
        self.server.targets.append(self.path)
        self.server.seen += bytes(self.headers)
        self.close_connection = True
        if self.headers["proxy-authorization"] != self.server.credentials:
            self.send_error(407)
            return
        with socket.create_connection(self.server.target) as far:
            self.send_response(200)
            self.end_headers()
            while ready := select.select([self.connection, far], [], [], 60)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                if ready[0] is far:
                    self.connection.sendall(data)
                else:
                    self.server.seen += data
                    far.sendall(data)
