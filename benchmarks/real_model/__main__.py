"""Registers the study, runs it on local models, publishes it, and replays that with the models stopped."""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.real_model.histories import write_histories
from benchmarks.real_model.weights import write_model
from sealrun.base import bundled

# As study.yaml has them.
MODEL_PORT, EMBEDDER_PORT = 18431, 18432
START_SECONDS = 600


def write_study(study: Path, histories: int, seed: int, image: str | None) -> None:
    template = bundled.folder("manifests") / "memory-tools"
    for part in ("reader", "tools/mem0"):
        shutil.copytree(template / part, study / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copyfile(Path(__file__).with_name("study.yaml"), study / "study.yaml")
    if image:
        dockerfile = study / "tools/mem0/Dockerfile"
        dockerfile.write_text(f"FROM {image}\n" + dockerfile.read_text().partition("\n")[2])
    write_histories(study, histories, seed)


@contextmanager
def serving(command: list[str], port: int, log: Path) -> Iterator[None]:
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _answers(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"The server for port {port} did not start. Its log is {log}.")
                time.sleep(0.5)
            yield
        finally:
            server.terminate()


def _answers(port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s real_model --", description=__doc__)
    parser.add_argument("server", help="llama.cpp's llama-server")
    parser.add_argument("folder", type=Path, help="for the model, the study, its store and its bundle")
    parser.add_argument("--histories", type=int, default=42)
    parser.add_argument("--seed", type=int, default=1, help="of the histories")
    parser.add_argument("--image", help="an image with Python and pip, in place of python:3.12-slim")
    options = parser.parse_args()
    folder: Path = options.folder.resolve()
    study, model, bundle = folder / "study", folder / "model.gguf", folder / "real-model.zip"

    def sealrun(*words: object) -> None:
        command = [sys.executable, "-m", "sealrun", *map(str, words), "--store", str(folder / "store")]
        if status := subprocess.run(command, check=False).returncode:
            sys.exit(status)

    folder.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(study, ignore_errors=True)
    bundle.unlink(missing_ok=True)
    write_study(study, options.histories, options.seed, options.image)
    if not model.exists():
        write_model(model)
    sealrun("freeze", study)
    llama = [options.server, "--model", str(model), "--alias", "SmolLM2-360M-Instruct", "--host", "127.0.0.1"]
    llama += ["--port", str(MODEL_PORT), "--threads", "1", "--parallel", "1", "--ctx-size", "2048", "--jinja"]
    embedder = [sys.executable, "-m", "benchmarks.real_model.embedder", str(EMBEDDER_PORT)]
    with ExitStack() as servers:
        servers.enter_context(serving(llama, MODEL_PORT, folder / "llama.log"))
        servers.enter_context(serving(embedder, EMBEDDER_PORT, folder / "embedder.log"))
        sealrun("run", study)
    sealrun("publish", "latest", "-o", bundle)
    sealrun("verify", bundle)
    sealrun("replay", bundle)


main()
