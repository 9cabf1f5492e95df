"""The keys of a store. No other module spells one."""

from sealrun.base.records import Digest, hex_of

MARKER = "sealrun-store"
RUNS = "runs/"
BUNDLES = "bundles/"
STUDIES = "studies/"


def numbered(prefix: str, number: int) -> str:
    return f"{prefix}{number:06d}"


def study_shelf(study: str) -> str:
    return f"studies/{study}/packs/"


def freezes(study: str, inputs: Digest) -> str:
    return f"studies/{study}/freezes/{hex_of(inputs)}/"


def image(study: str, id: Digest) -> str:
    """Points to the image's archive, which is on the study's shelf."""
    return f"studies/{study}/images/{hex_of(id)}"


def split(run: str) -> str:
    return f"{RUNS}{run}/split.json"


def run_record(run: str) -> str:
    return f"{RUNS}{run}/run.json"


def run_shelf(run: str) -> str:
    return f"{RUNS}{run}/packs/"


def chain_journal(run: str, position: int) -> str:
    """By position in the schedule, because two ids may differ only by case, and some disks ignore it."""
    return numbered(f"{RUNS}{run}/chains/", position) + "/"


def starts(run: str) -> str:
    return f"{RUNS}{run}/starts/"


def start_journal(run: str, number: int) -> str:
    return numbered(starts(run), number) + "/"


def seals(run: str) -> str:
    return f"{RUNS}{run}/seals/"


def location(bundle: Digest) -> str:
    return BUNDLES + hex_of(bundle)


def reopened(run: str) -> str:
    """Key N here says that the run goes on after its Nth seal."""
    return f"{RUNS}{run}/reopened/"


def reviews(run: str) -> str:
    return f"{RUNS}{run}/reviews/"


def review_key(run: str, number: int) -> str:
    return numbered(reviews(run), number) + "/key"


def review_journal(run: str, number: int) -> str:
    return numbered(reviews(run), number) + "/journal/"


def attestations(subject: Digest) -> str:
    """Detached signatures, timestamps and receipts of a freeze or a bundle. No digest covers them."""
    return f"attestations/{hex_of(subject)}/"
