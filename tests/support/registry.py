"""A registry on loopback that gives no image, in one of the ways that real ones do."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_INDEX = "application/vnd.docker.distribution.manifest.list.v2+json"
_MANIFEST = {
    "mediaType": "application/vnd.docker.distribution.manifest.v2+json",
    "digest": "sha256:" + "0" * 64,
    "size": 2,
}

RATE_LIMITED = 429, {"errors": [{"code": "TOOMANYREQUESTS", "message": "Slow down."}]}
PRIVATE = 401, {"errors": [{"code": "UNAUTHORIZED", "message": "authentication required"}]}
UNKNOWN = 404, {"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}
ONLY_S390X = (
    200,
    {
        "schemaVersion": 2,
        "mediaType": _INDEX,
        "manifests": [_MANIFEST | {"platform": {"os": "linux", "architecture": "s390x"}}],
    },
)


@contextmanager
def refusing_registry(answer):
    """Yields its address. `answer` is the status and the document for every manifest."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, document = (200, {}) if self.path == "/v2/" else answer
            body = json.dumps(document).encode()
            self.send_response(status)
            self.send_header("Content-Type", document.get("mediaType", "application/json"))
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Docker-Content-Digest", f"sha256:{hashlib.sha256(body).hexdigest()}")
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        # An engine tries TLS first, and drops that connection.
        server.handle_error = lambda request, address: None
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
