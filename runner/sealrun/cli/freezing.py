"""The commands that register a study and vouch for a bundle."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.cli import options
from sealrun.cli.guide import Next
from sealrun.errors import InputError

if TYPE_CHECKING:
    from sealrun.evidence.attestations.signatures import Signer
    from sealrun.report.content.registration import Registration
    from sealrun.store.backends.interface import Backend
    from sealrun.study.loader import Study

_REGISTRATIONS = Path("artifacts/registrations")


def freeze(
    study: options.Study,
    key: options.Sign = None,
    timestamp: Annotated[
        str | None, typer.Option(metavar="URL", help="An RFC 3161 authority, to prove the freeze's time.")
    ] = None,
    ci_receipt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CI job's record, attached as a claim.")
    ] = None,
    with_images: Annotated[
        bool, typer.Option("--with-images", help="Put the images in the store, for other machines.")
    ] = False,
    shards: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10_000, help="Also open a new run, for N shards.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help=f"Default: a folder in {_REGISTRATIONS}."),
    ] = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Pin a study's inputs, images and schedule, and write its registration. `run` then uses this freeze."""
    from sealrun.base.records import hex_of
    from sealrun.base.settings import read_settings
    from sealrun.cli.output import emit, say
    from sealrun.cli.setup import read_study
    from sealrun.evidence.attestations.attachments import attach
    from sealrun.evidence.attestations.timestamps import Authority
    from sealrun.report.content.registration import register
    from sealrun.report.terminal.drawing import plain
    from sealrun.supervisor.freezing.images import store_images
    from sealrun.supervisor.machine import open_machine
    from sealrun.supervisor.running.run_choice import frozen_copy, open_for_shards

    loaded = read_study(study)
    _require_usable(output or _REGISTRATIONS, loaded)
    authority = None if timestamp is None else Authority(timestamp)
    receipt = _read_receipt(ci_receipt) if ci_receipt else None
    signer = signer_of(key)
    with open_machine(read_settings(store), say) as machine:
        frozen, backend = frozen_copy(machine, loaded), machine.catalog.backend
        if with_images:
            store_images(machine, frozen)
        if shards:
            say(f"Run {open_for_shards(machine, frozen, shards)} is open for {shards} shards.")
    if signer:
        signer.sign(backend, frozen.digest)
    if receipt:
        attach(backend, frozen.digest, "receipt", receipt)
    if authority:
        attach(backend, frozen.digest, "tsr", authority.stamp(frozen.objects.read(frozen.digest)))
    registration = register(frozen)
    folder = output or _REGISTRATIONS / f"{registration.study}-{hex_of(frozen.digest)[:12]}"
    _write(registration, backend, folder)
    say(f"The registration is in {folder}. It holds no task text, and can be published before the run.")
    emit(registration, as_json, lambda done: [plain(f"Freeze {done.freeze}")])
    return ["run", str(study), *(["--shard", f"1/{shards}"] if shards else [])]


def sign(
    ref: options.Ref,
    key: Annotated[Path, typer.Option("--key", metavar="KEY", help=options.KEY_HELP)],
    store: options.Store = None,
) -> None:
    """Sign a bundle with your SSH key. The signature is detached, so the bundle's digest stays the same."""
    from sealrun.cli.setup import open_catalog

    evidence = open_catalog(store).find_stored(ref)
    if evidence.bundle_digest is None:
        raise InputError(
            f"Run {evidence.run.id} is still open, so it has no bundle to sign. "
            f"Finish it with: sealrun resume {evidence.run.id} --sign {key}"
        )
    sign_with(signer_of(key), store, bundle=evidence.bundle_digest)


def signer_of(key: Path | None) -> "Signer | None":
    """To be called before any work, since it refuses a key that cannot sign."""
    from sealrun.evidence.attestations.signatures import Signer

    return None if key is None else Signer(key)


def sign_with(signer: "Signer | None", store: str | None, **subjects: str | None) -> None:
    from sealrun.cli.output import say
    from sealrun.cli.setup import open_catalog

    for what, digest in subjects.items():
        if signer and digest:
            try:
                signer.sign(open_catalog(store).backend, digest)
            except InputError as error:
                later = f"sealrun sign {subjects['bundle']} --key KEY"
                raise InputError(f"{error}\nThe bundle is sealed. Sign it with: {later}") from None
            say(f"Signed the {what} {digest}")


def _require_usable(folder: Path, study: "Study") -> None:
    from sealrun.study.inputs.folder_scan import within
    from sealrun.study.inputs.references import references

    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise InputError(f"{folder} cannot be a folder, since a file is in the way. Name another with -o.")
    for ref in references(study.manifest):
        if ref.is_folder and not ref.git and within(folder, study.folder / ref.path):
            raise InputError(
                f"{folder} lies in `{ref.path}`, which is an input of the study, so writing the registration "
                "there would change the study. Name another folder with -o."
            )


def _read_receipt(path: Path) -> bytes:
    from sealrun.evidence.attestations.attachments import MOST_BYTES

    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the CI receipt {path}: {error.strerror}.") from None
    if not 0 < len(data) <= MOST_BYTES:
        raise InputError(f"The CI receipt {path} is empty or over {MOST_BYTES >> 20} MiB. Give another file.")
    return data


def _write(registration: "Registration", backend: "Backend", folder: Path) -> None:
    from sealrun.evidence import keys
    from sealrun.evidence.attestations.attachments import KINDS, attached
    from sealrun.report.files.registration import as_markdown

    # Under the store's own keys, so that the signatures of two freezes never mix in one folder.
    beside = folder / keys.attestations(registration.freeze)
    files = {beside / n: data for kind in KINDS for n, data in attached(backend, registration.freeze, kind)}
    files[folder / "registration.md"] = as_markdown(registration).encode()
    files[folder / "registration.json"] = (registration.model_dump_json(indent=1) + "\n").encode()
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
