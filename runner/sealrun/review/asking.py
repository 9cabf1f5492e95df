"""Puts each packet to each model reviewer, once, through the gateway."""

import socket
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

from sealrun.errors import NotReadyError
from sealrun.evidence.capture import Allowance
from sealrun.evidence.reviews import Answered, Asked
from sealrun.gateway.client import Gateway
from sealrun.gateway.routes import Route, Upstream
from sealrun.gateway.spool import read_spool
from sealrun.judging.proceedings import Question
from sealrun.judging.requests import PATHS
from sealrun.records import now
from sealrun.review.sitting import Sitting
from sealrun.scoring.document import Phase
from sealrun.scoring.phases import add_phases, phase_of
from sealrun.scoring.traffic import describe
from sealrun.store.checkout import remove_folder
from sealrun.study.manifest import Budget
from sealrun.supervisor.brake import FAULTS_IN_A_ROW, Brake
from sealrun.supervisor.collecting import store_exchanges
from sealrun.supervisor.providers import require_providers, upstream_of
from sealrun.supervisor.scratch import RunFolder
from sealrun.supervisor.signals import in_threads, on_signals
from sealrun.wire.exchange import fault_of
from sealrun.wire.usage import total_tokens


class Asker:
    def __init__(self, sitting: Sitting, folder: RunFolder, host: str, gateway: Gateway) -> None:
        self._sitting, self._folder, self._host, self._gateway = sitting, folder, host, gateway
        self._proceedings, self._terms = sitting.proceedings, sitting.proceedings.terms
        self._brake, self._faults = Brake(Budget()), 0
        self._spent: Phase = self._proceedings.traffic()
        self._upstreams: dict[str, Upstream] = {}

    def collect_open(self) -> None:
        """A request that may have been sent is never sent again. One that provably was not stays due."""
        for question, asked in list(self._proceedings.asked.items()):
            spool = self._spool(question)
            self._gateway.close(spool)
            found = read_spool(spool)
            if found.exchanges or not (asked.host == self._host and spool.parent.exists() and found.closed):
                self._collect(question)

    def give_up_open(self) -> None:
        for question in list(self._proceedings.asked):
            self._collect(question)

    def ask_all(self, say: Callable[[str], None]) -> str | None:
        """Returns why some are left, if any are."""
        due, objects = self._proceedings.due(), self._sitting.evidence.objects
        if not due:
            return None
        require_providers(self._terms.providers)
        for name, provider in self._terms.providers.items():
            script = objects.read(self._terms.scripts[name]) if provider.script else b""
            self._upstreams[name] = upstream_of(provider, script)
        say(f"Asking for {len(due):,} judgments.")

        def stop(name: str) -> None:
            self._brake.pull(f"stopped by {name}")
            say("Asking nothing new, and waiting for the open requests.")

        with on_signals(stop, stop):
            in_threads(self._ask, due, self._terms.panel.concurrency)
        return (self._brake.reason or "some judgments are missing") if self._proceedings.due() else None

    def _ask(self, question: Question) -> None:
        try:
            with self._sitting.lock:
                if self._brake.reason or not self._has_room(question):
                    return
                self._spool(question).parent.mkdir(exist_ok=True)
                if question not in self._proceedings.asked:
                    self._sitting.record(
                        Asked(at=now(), packet=question[0], reviewer=question[1], host=self._host)
                    )
            self._send(question)
            self._observe(self._collect(question))
        except (NotReadyError, OSError) as error:
            self._brake.pull(str(error))

    def _has_room(self, question: Question) -> bool:
        budget, spent = self._terms.panel.budget, self._spent
        others = len(self._proceedings.asked.keys() - {question})
        used = {
            "requests": spent.requests + others,
            "tokens": total_tokens(spent.usage),
            "cost": spent.cost or 0,
        }
        for unit, cap in budget:
            if cap is not None and used[unit] >= cap:
                self._brake.pull(f"its budget of {unit} is spent")
        return self._brake.reason is None

    def _send(self, question: Question) -> None:
        reviewer, spool = self._proceedings.reviewers[question[1]], self._spool(question)
        # Somewhere short, since a socket's address holds only about 100 bytes.
        with TemporaryDirectory(prefix="sealrun-") as folder:
            address = Path(folder) / "sock"
            route = Route(
                provider=self._upstreams[reviewer.provider],
                model=reviewer.model,
                allowance=Allowance(requests=1),
                address=address,
                spool=spool,
                started_file=spool / "never",
                status_file=spool / "never",
                seconds=0,
                grace_seconds=0,
            )
            self._gateway.open(route)
            _post(address, PATHS[reviewer.format], self._proceedings.request(question))
            self._gateway.close(spool)

    def _collect(self, question: Question) -> Answered:
        spool = self._spool(question)
        with self._sitting.evidence.objects.batch() as batch:
            exchanges = store_exchanges(batch, read_spool(spool))
        answer = Answered(
            at=now(), packet=question[0], reviewer=question[1], exchange=next(iter(exchanges), None)
        )
        with self._sitting.lock:
            self._sitting.record(answer)
            if answer.exchange and (reply := self._proceedings.answers[-1][1]):
                price = self._terms.prices.get(self._proceedings.reviewers[question[1]].model)
                part = phase_of(self._sitting.evidence.objects, answer.exchange, reply, price)
                self._spent = add_phases([self._spent, part])
                budget = self._terms.panel.budget
                if (budget.cost and part.cost_missing) or (budget.tokens and part.usage_missing):
                    self._brake.pull("a reviewer's usage is unknown, so the budget cannot be kept")
        remove_folder(spool.parent)
        return answer

    def _observe(self, answer: Answered) -> None:
        reply = next(reply for each, reply in reversed(self._proceedings.answers) if each is answer)
        if answer.exchange is None or reply is None:
            self._brake.pull("the gateway recorded nothing of a request")
            return
        fault = fault_of(answer.exchange, reply)
        with self._sitting.lock:
            self._faults = self._faults + 1 if fault == "provider" else 0
            if fault == "key" or self._faults >= FAULTS_IN_A_ROW:
                self._brake.pull(describe(answer.exchange, reply))

    def _spool(self, question: Question) -> Path:
        return self._folder.chain(" ".join(question)) / "spool"


def _post(address: Path, path: str, body: bytes) -> None:
    """The reply is taken from the gateway's record, which also tells of any failure here."""
    headers = {"content-type": "application/json"}
    if path.endswith("/messages"):
        headers["anthropic-version"] = "2023-06-01"
    with closing(HTTPConnection("gateway")) as connection, suppress(OSError, HTTPException):
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.connect(str(address))
        connection.request("POST", path, body, headers)
        with connection.getresponse() as response:
            while response.read(1 << 16):
                pass
