"""SSH keys, and a timestamp authority on loopback whose replies `openssl ts` makes."""

import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

CONFIG = """
[tsa]
default_tsa = only
[only]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""


def make_key(folder, name):
    """Returns the private key, and an allowed_signers file that lists it alone."""
    key, signers = folder / name, folder / f"{name}.signers"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"{name}@example.org {(folder / f'{name}.pub').read_text()}")
    return key, signers


class Tsa:
    def __init__(self, folder, days=2):
        folder.mkdir()
        self.folder, self.roots = folder, folder / "root.pem"
        new = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days {days}"
        self.openssl(f"{new} -subj /CN=root -keyout root.key -out root.pem")
        self.openssl(
            f"{new} -subj /CN=tsa -keyout tsa.key -out tsa.pem -CA root.pem -CAkey root.key "
            "-addext extendedKeyUsage=critical,timeStamping -addext basicConstraints=critical,CA:FALSE"
        )
        (folder / "tsa.cnf").write_text(CONFIG)
        (folder / "serial").write_text("01\n")

    def openssl(self, words):
        command = ["openssl", *words.split()]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True).stdout

    def reply(self, query):
        (self.folder / "query").write_bytes(query)
        return self.openssl("ts -reply -config tsa.cnf -queryfile query -chain root.pem")


@contextmanager
def serving(answer, status=200):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = answer(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
