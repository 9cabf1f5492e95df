"""How this machine reaches a provider: through which proxy, and trusting which certificates."""

import ipaddress
import os
import ssl
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from sealrun.errors import NotReadyError

_CA_FILE = "SSL_CERT_FILE"


def proxy_for(base_url: str, environment: Mapping[str, str] = os.environ) -> str | None:
    """The proxy that the usual variables name for this address."""
    target = urlsplit(base_url)
    host = target.hostname or ""
    port = target.port or (443 if target.scheme == "https" else 80)
    exempt = _variable(environment, "no_proxy")[1].lower().replace(",", " ").split()
    if target.scheme == "http":
        # A proxy would see the key in the clear, and could not reach this machine's own server anyway.
        exempt += ["localhost", "127.0.0.0/8", "::1"]
    name, proxy = _variable(environment, f"{target.scheme}_proxy", "all_proxy")
    if not proxy or any(_covers(entry, host, port) for entry in exempt):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    with suppress(ValueError):
        parts = urlsplit(proxy)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return proxy
    # The value may hold a password.
    raise NotReadyError(
        f"{name} is not an HTTP proxy's address. Write it as http://HOST:PORT, or add {host} to NO_PROXY."
    )


def _variable(environment: Mapping[str, str], *names: str) -> tuple[str, str]:
    """The first that is set, with its value. Lower case wins, as in curl."""
    spellings = (spelling for name in names for spelling in (name, name.upper()))
    return next(((name, environment[name].strip()) for name in spellings if environment.get(name)), ("", ""))


def _covers(entry: str, host: str, port: int) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    domain = entry.removesuffix(f":{port}").lstrip("*.").strip("[]")
    return entry == "*" or host == domain or host.endswith(f".{domain}")


def require_certificates(base_url: str) -> None:
    """Raise NotReadyError if an HTTPS address could not be verified for lack of trusted certificates.

    OpenSSL passes over a file that it cannot read, and every request would then fail.
    """
    if urlsplit(base_url).scheme != "https":
        return
    if path := os.environ.get(_CA_FILE):
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
        except OSError as error:
            raise NotReadyError(
                f"{_CA_FILE} names {path}, which cannot be read as certificates ({error.strerror}). "
                "Point it at a PEM file, or unset it."
            ) from None
    elif not (trusted := ssl.get_default_verify_paths()).cafile and not trusted.capath:
        raise NotReadyError(
            f"This Python trusts no certificates, so it cannot reach {base_url}. On macOS, run its "
            f"`Install Certificates.command`, or set {_CA_FILE}=/etc/ssl/cert.pem. On Linux, install "
            "ca-certificates."
        )
