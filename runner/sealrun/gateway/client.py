"""The supervisor's handle on the gateway process."""

import itertools
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import IO, Self, cast

from pydantic import TypeAdapter

from sealrun.base.records import encode
from sealrun.errors import NotReadyError
from sealrun.gateway.routes import FetchRoute, Live, Order, Outcome, Route, Wait
from sealrun.gateway.spool import ask_to_close, is_held

# Generous, since closing waits for the disk.
_TIMEOUT_SECONDS = 300
# Keys are in the supervisor's environment, so the gateway gets only what Python and TLS need.
_INHERITED = ("PYTHON", "SSL_CERT_", "LC_", "LANG", "HOME", "LD_LIBRARY_PATH", "DYLD_")
_log = logging.getLogger(__name__)


class _Process:
    """One gateway process, and the orders that it has not answered yet."""

    def __init__(self, log: Path, on_wait: Callable[[Wait], None]) -> None:
        self._on_wait = on_wait
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as errors:
            self.popen = subprocess.Popen(
                [sys.executable, "-P", "-m", "sealrun.gateway.process"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env={name: value for name, value in os.environ.items() if name.startswith(_INHERITED)},
                start_new_session=True,
            )
        _log.debug("Started the gateway as process %d, with its log in %s", self.popen.pid, log)
        self.spools: set[Path] = set()
        self.ended = False
        self._orders = cast(IO[bytes], self.popen.stdin)
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Outcome | None]] = {}
        self._lock = threading.Lock()
        self.listener = threading.Thread(target=self._listen, name="gateway", daemon=True)
        self.listener.start()

    def _listen(self) -> None:
        reader: TypeAdapter[Outcome | Wait] = TypeAdapter(Outcome | Wait)
        with cast(IO[bytes], self.popen.stdout) as outcomes:
            for line in outcomes:
                # Python's start-up hooks may print before the gateway takes over the stream.
                # And a closed terminal must not end this thread, on which every order waits.
                with suppress(ValueError, OSError):
                    if isinstance(message := reader.validate_json(line), Wait):
                        _log.info("The gateway sends a request again in %.1f s", message.seconds)
                        self._on_wait(message)
                    else:
                        self._waiting.pop(message.number).set_result(message)
        self.close_orders()
        for waiting in self._waiting.values():
            waiting.set_result(None)
        self.popen.wait()

    def ask(self, spool: Path, route: Route | FetchRoute | None) -> Outcome | None:
        """Send an order and wait for its outcome. None if the process has gone."""
        waiting: Future[Outcome | None] = Future()
        with self._lock:
            if self.ended:
                return None
            order = Order(number=next(self._numbers), spool=spool, route=route)
            self._waiting[order.number] = waiting
            with suppress(BrokenPipeError):
                self._orders.write(encode(order) + b"\n")
                self._orders.flush()
        try:
            return waiting.result(_TIMEOUT_SECONDS)
        except TimeoutError:
            raise NotReadyError(
                f"The gateway (process {self.popen.pid}) does not answer. End it, then continue the run."
            ) from None

    def close_orders(self) -> None:
        with self._lock, suppress(BrokenPipeError):
            self.ended = True
            self._orders.close()


class Gateway:
    """Starts the gateway process when it is needed, and opens and closes calls in it.

    It is thread-safe. Leaving the `with` block does not end open calls: the process serves them to their end,
    then exits.
    """

    def __init__(self, log: Path, on_wait: Callable[[Wait], None] = lambda wait: None) -> None:
        """`on_wait` is called, from another thread, whenever a request is held for another attempt."""
        self._log, self._on_wait = log, on_wait
        self._lock = threading.Lock()
        self._process: _Process | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if process := self._process:
            process.close_orders()
            if not process.spools:
                process.listener.join(5)

    @property
    def pid(self) -> int | None:
        return self._process.popen.pid if self._process else None

    def start(self) -> None:
        """Start the process early, so that it loads while the caller does other work."""
        self._running()

    def _running(self) -> _Process:
        with self._lock:
            if self._process is None or self._process.ended:
                try:
                    self._process = _Process(self._log, self._on_wait)
                except OSError as error:
                    raise NotReadyError(f"The gateway cannot be started: {error}.") from None
            return self._process

    def open(self, route: Route | FetchRoute) -> None:
        """Have the gateway serve a call, and wait until it listens. Raises NotReadyError if it cannot."""
        key = route.provider.key if isinstance(route, Route) and isinstance(route.provider, Live) else None
        if key and not (key.isascii() and key.isprintable()):
            raise NotReadyError(
                "The provider's key holds a line break or another character that HTTP cannot carry. "
                "Set its variable again."
            )
        route = route.model_copy(update={name: v.absolute() for name, v in route if isinstance(v, Path)})
        if isinstance(route, Route):
            files = tuple(map(Path.absolute, route.extension_files))
            route = route.model_copy(update={"extension_files": files})
        self.close(route.spool)
        # A process may have died so recently that only this order shows it.
        for _ in range(2):
            process = self._running()
            if outcome := process.ask(route.spool, route):
                if outcome.error:
                    raise NotReadyError(f"The gateway cannot open {route.spool.parent}: {outcome.error}.")
                process.spools.add(route.spool)
                return
        raise NotReadyError(f"The gateway stops as soon as it starts. Its log is {self._log}.")

    def close(self, spool: Path) -> None:
        """End a call, and wait until its spool is final, whichever gateway process held it, if any."""
        spool = spool.absolute()
        process = self._process
        if process and spool in process.spools:
            process.ask(spool, None)
            process.spools.discard(spool)
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        try:
            while is_held(spool):
                if time.monotonic() > deadline:
                    raise NotReadyError(
                        f"An earlier gateway does not let go of {spool}. "
                        "End the process `sealrun.gateway.process` that has it open, then continue the run."
                    )
                ask_to_close(spool)
                time.sleep(0.02)
        except OSError as error:
            raise NotReadyError(f"{spool} cannot be closed: {error}. Make it writable again.") from None
