"""The user's registry logins, without the credential helpers that are not installed."""

import shutil

from docker.auth import AuthConfig, load_config
from docker.utils.config import find_config_file


class Logins(AuthConfig):
    """Docker's `config.json`, for docker-py. A missing helper is left out, as a public image needs none."""

    def __init__(self) -> None:
        saved = load_config()
        store, helpers = saved.creds_store, saved.cred_helpers
        absent = {name for name in (store, *helpers.values()) if name and not shutil.which(_program(name))}
        self.file = str(find_config_file())
        self.missing = sorted(map(_program, absent))
        usable = {
            "auths": saved.auths,
            "credsStore": None if store in absent else store,
            "credHelpers": {registry: name for registry, name in helpers.items() if name not in absent},
        }
        super().__init__(usable)

    @property
    def is_empty(self) -> bool:
        """Never, or docker-py would read the file again, with its missing helpers."""
        return False


def _program(helper: str) -> str:
    return f"docker-credential-{helper}"
