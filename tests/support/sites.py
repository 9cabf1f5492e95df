"""A web site on loopback that stands in for any host, and packages for it to serve."""

import io
import ssl
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

# For a container: prints what an address gives, by way of the proxy variables.
GET = "python3 -c 'import sys, urllib.request as u; sys.stdout.buffer.write(u.urlopen(sys.argv[1]).read())'"


class Site(ThreadingHTTPServer):
    """A context manager. `pages` has by path a body, a (status, headers, body), or a function that gives one.

    With `names` it speaks HTTPS for them, and writes its authority's certificate to `authority`.
    """

    daemon_threads = True

    def __init__(self, pages, names=(), authority=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.asked, self.address = pages, [], f"127.0.0.1:{self.server_port}"
        # For the variables of a sealrun that is to find these names here.
        self.env = {"SEALRUN_HOSTS": ",".join(f"{name}={self.address}" for name in names)}
        if authority:
            ca, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            ca.issue_cert(*names).configure_cert(context)
            ca.cert_pem.write_to_path(authority)
            self.socket = context.wrap_socket(self.socket, server_side=True)
            self.env["SSL_CERT_FILE"] = str(authority)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers["content-length"] or 0))
        self.server.asked.append(self)
        page = self.server.pages.get(self.path, (404, {}, "no such page"))
        page = page() if callable(page) else page
        status, headers, body = page if isinstance(page, tuple) else (200, {}, page)
        body = body if isinstance(body, bytes) else body.encode()
        self.send_response(status)
        for name, value in ({"content-length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body if self.command != "HEAD" else b"")

    do_POST = do_HEAD = do_GET


def index_of(name, source):
    """The pages of a Python package index with one package of one module."""
    archive, info = io.BytesIO(), f"{name}-1.0.dist-info"
    with zipfile.ZipFile(archive, "w") as wheel:
        wheel.writestr(f"{name}.py", source)
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    file = f"/{name}-1.0-py3-none-any.whl"
    link = f'<!DOCTYPE html><a href="https://files.pythonhosted.org{file}">{file[1:]}</a>'
    return {f"/simple/{name}/": (200, {"content-type": "text/html"}, link), file: archive.getvalue()}


def tarball(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return archive.getvalue()
