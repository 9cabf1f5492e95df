"""What to do about the failures that pulls and builds have in common."""

import re

from sealrun.runtime.engine.logins import Logins

# The classic store, containerd and BuildKit each have their own words.
_RATE_LIMITED = re.compile(
    r"toomanyrequests|too many requests|pull rate limit|(code|HTTP) 429", re.IGNORECASE
)
_NO_PLATFORM = re.compile(r"no matching manifest|no match for platform|no image found in (manifest|image)")
_REFUSED = re.compile(r"unauthorized|denied: |access denied|authori[sz]ation failed|auth credentials")
_HELPER_FAILED = re.compile(r"error (getting|listing) credentials|Credentials store|docker-credential-")


def lacks_platform(complaint: str) -> bool:
    """Whether the registry has the image, but not for the architecture that was asked for."""
    return bool(_NO_PLATFORM.search(complaint))


def enable_emulation(architecture: str) -> str:
    """How to make an engine run another architecture's programs."""
    return (
        f"To emulate {architecture}, install QEMU on the engine's host (apt-get install qemu-user-static); "
        "Docker Desktop comes with it."
    )


def missing_helpers() -> str | None:
    """What to do if the user's logins name a credential helper that is not installed. Otherwise None."""
    logins = Logins()
    if not logins.missing:
        return None
    return (
        f"{logins.file} names the credential helper {', '.join(logins.missing)}, which is not installed. "
        "Install it, or remove its `credsStore` or `credHelpers` entry and log in again (docker login)."
    )


def remedy_for(complaint: str) -> str | None:
    """What to do about an error from a pull, also one inside a build. None if the cause is unknown."""
    if _RATE_LIMITED.search(complaint):
        return (
            "The registry has limited your rate of pulls. Log in (docker login) for a higher limit, wait "
            "and run again, or name a copy of the image in another registry."
        )
    if (_HELPER_FAILED.search(complaint) or _REFUSED.search(complaint)) and (remedy := missing_helpers()):
        return remedy
    if _HELPER_FAILED.search(complaint):
        return (
            f"A credential helper that {Logins().file} names has failed. Unlock its keychain, or remove its "
            "`credsStore` or `credHelpers` entry and log in again (docker login)."
        )
    if lacks_platform(complaint):
        return (
            "The image is not published for this architecture. Use another image, or, on an engine that "
            "emulates, a Dockerfile that names one that it has: FROM --platform=linux/amd64 IMAGE."
        )
    return None
