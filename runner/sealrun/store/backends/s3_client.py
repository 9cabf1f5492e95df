"""Connects to S3 with the user's AWS settings, or anonymously if they hold no credentials."""

import os
from typing import Any

_ATTEMPTS = 5
_CONNECTIONS = 32


def connect() -> tuple[Any, bool]:
    """A boto3 client, and whether it is anonymous."""
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.session import Session

    core = Session()
    # boto3's last resort is a request to a link-local address, which an auditor's laptop should not send.
    if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "false":
        core.get_component("credential_provider").remove("iam-role")
    session = boto3.Session(botocore_session=core)
    anonymous = session.get_credentials() is None
    config = Config(
        signature_version=UNSIGNED if anonymous else None,
        # The mode "auto" would ask the metadata service too.
        defaults_mode="standard",
        retries={"mode": "standard"}
        | ({} if "AWS_MAX_ATTEMPTS" in os.environ else {"total_max_attempts": _ATTEMPTS}),
        connect_timeout=10,
        max_pool_connections=_CONNECTIONS,
        # Many compatible servers reject checksum trailers. Content-MD5 and our own digests do their job.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    return session.client("s3", config=config), anonymous
