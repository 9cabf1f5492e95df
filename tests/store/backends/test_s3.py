import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from botocore.exceptions import ClientError, ResponseStreamingError
from botocore.response import StreamingBody

from sealrun.errors import InputError
from sealrun.store.backends import s3
from sealrun.store.backends.interface import StoreUnavailableError
from sealrun.store.backends.location import open_backend
from sealrun.store.objects.interface import MIB


def requests_of(backend):
    sent = []
    backend.client.meta.events.register("before-send.s3", lambda request, **_: sent.append(request))
    return sent


def lose_first_replies(backend, operation):
    """boto3 sends each request again, as it does when the server's reply never arrives."""
    backend.client.meta.events.register_first(
        f"needs-retry.s3.{operation}", lambda attempts, **_: 0.001 if attempts == 1 else None
    )


def test_a_retried_create_tells_its_own_write_from_a_rivals(s3_backend):
    lose_first_replies(s3_backend, "PutObject")
    assert s3_backend.create("claim", b"same")
    assert not s3_backend.create("claim", b"same")


def test_a_large_value_goes_in_parts_once_and_without_checksum_trailers(s3_backend, monkeypatch):
    monkeypatch.setattr(s3, "PART_BYTES", 5 * MIB)
    data, sent = random.Random(0).randbytes(6 * MIB), requests_of(s3_backend)
    lose_first_replies(s3_backend, "CompleteMultipartUpload")
    assert s3_backend.create("large", data)
    assert sum("partNumber" in request.url for request in sent) == 2
    assert not s3_backend.create("large", data[::-1])
    assert s3_backend.read("large") == data
    assert s3_backend.read("large", MIB - 3, 9) == data[MIB - 3 : MIB + 6]
    headers = {name.lower() for request in sent for name in request.headers}
    assert "content-md5" in headers
    assert not [name for name in headers if "checksum" in name or "trailer" in name]


def test_neighbouring_ranges_share_a_request(s3_backend):
    s3_backend.create("pack", bytes(range(200)))
    sent = requests_of(s3_backend)
    assert b"".join(s3_backend.read("pack", n, 1) for n in range(200)) == bytes(range(200))
    assert len(sent) == 1


def test_an_empty_value_has_ranges(s3_backend):
    s3_backend.create("k", b"")
    assert (s3_backend.read("k", 0, 5), s3_backend.read_tail("k", 5)) == (b"", (b"", 0))


def test_a_body_that_breaks_off_is_fetched_again(s3_backend, monkeypatch):
    s3_backend.create("k", b"whole")

    def break_once(*_):
        monkeypatch.setattr(StreamingBody, "read", read)
        raise ResponseStreamingError(error="reset")

    read = StreamingBody.read
    monkeypatch.setattr(StreamingBody, "read", break_once)
    assert s3_backend.read("k") == b"whole"


def test_listings_follow_every_page(s3_backend, monkeypatch):
    monkeypatch.setattr(s3, "PAGE_KEYS", 2)
    for name in "abcde":
        s3_backend.create(f"r/{name}/k", b"")
    assert s3_backend.keys("r/") == [f"r/{name}/k" for name in "abcde"]
    assert s3_backend.children("r/") == list("abcde")


def test_a_server_that_would_overwrite_is_refused(s3_backend):
    def drop_the_condition(params, **_):
        del params["IfNoneMatch"]

    s3_backend.client.meta.events.register("provide-client-params.s3.PutObject", drop_the_condition)
    with pytest.raises(StoreUnavailableError, match="ignores If-None-Match"):
        s3_backend.create("k", b"")
    assert s3_backend.keys("") == []


def test_object_lock_keeps_the_recorded_version(minio, monkeypatch):
    monkeypatch.setenv("SEALRUN_S3_LOCK_DAYS", "1")
    bucket = minio.bucket(locked=True)
    backend = open_backend(f"s3://{bucket}")
    backend.create("k", b"evidence")
    version = minio.client.get_object(Bucket=bucket, Key=".versions/k")["Body"].read().decode()
    assert (backend.versions, backend.keys("")) == ({"k": version}, ["k"])
    with pytest.raises(ClientError, match="WORM"):
        minio.client.delete_object(Bucket=bucket, Key="k", VersionId=version)
    with pytest.raises(StoreUnavailableError, match="Enable Object Lock"):
        open_backend(f"s3://{minio.bucket()}").create("k", b"")


def test_refusals_name_the_fix(minio, monkeypatch):
    with pytest.raises(StoreUnavailableError, match="Create the bucket absent"):
        open_backend("s3://absent").keys("")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "")
    with pytest.raises(StoreUnavailableError, match="anonymous"):
        open_backend(f"s3://{minio.bucket()}").keys("")


@pytest.mark.parametrize("allowed", [False, True])
def test_the_metadata_service_is_asked_only_if_the_user_allows_it(minio, monkeypatch, allowed):
    asked = []

    class Mock(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_PUT = do_GET

    with HTTPServer(("127.0.0.1", 0), Mock) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false" if allowed else "")
        assert open_backend(f"s3://{minio.bucket(public=True)}").keys("") == []
        server.shutdown()
    assert bool(asked) == allowed


@pytest.mark.parametrize(
    "location", ["s3://", "s3:///x", "s3://bucket/../x", "s3://a b/x", "s3://bucket/a//b"]
)
def test_a_malformed_location_is_refused(location):
    with pytest.raises(InputError, match="s3://bucket/prefix"):
        open_backend(location)
