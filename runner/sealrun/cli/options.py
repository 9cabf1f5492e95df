"""The arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from sealrun.supervisor.consent import Consent

Study = Annotated[Path, typer.Argument(metavar="STUDY", help="A study's folder, or its study.yaml.")]
Ref = Annotated[
    str,
    typer.Argument(
        metavar="REF", help="A run id, a bundle digest, a prefix of either, `latest` or an export."
    ),
]
ObjectDigest = Annotated[
    str, typer.Argument(metavar="DIGEST", help="sha256:<hex>, as `show --json` prints it.")
]
Store = Annotated[
    str | None, typer.Option("--store", help="The store. Default: SEALRUN_STORE, else artifacts/store.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else, on stdout.")]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", min=1, max=256, help="Chains at a time. Default: schedule.concurrency."),
]
Trust = Annotated[bool, typer.Option("--trust", help="Allow a freeze that was made on another machine.")]
KEY_HELP = "An OpenSSH private key, or the .pub file of a key in your agent."
Sign = Annotated[Path | None, typer.Option("--sign", metavar="KEY", help=f"Sign the result. {KEY_HELP}")]
SendKey = Annotated[
    list[str] | None,
    typer.Option(
        "--send-key", metavar="VARIABLE=URL", help="With --trust, allow this key to go to this provider."
    ),
]


def consent_of(trust: bool, send_key: list[str] | None) -> "Consent":
    from sealrun.supervisor.consent import Consent

    return Consent(trust, tuple(send_key or ()))
