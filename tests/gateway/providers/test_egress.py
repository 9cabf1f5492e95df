import base64
import ssl

import pytest
import trustme

from sealrun.errors import NotReadyError
from sealrun.gateway.client import Gateway
from sealrun.gateway.providers.egress import proxy_for, require_certificates
from sealrun.gateway.routes import Live
from tests.support.gateway import CHAT, KEY, MESSAGES, ask, question, recorded, route_in
from tests.support.upstream import Tunnel, Upstream

PROXY, SECURE = "http://proxy.test:3128", "https://api.provider.test/v1"
PASSWORD = "p@ss/word-1234"


@pytest.mark.parametrize(
    ("url", "environment", "proxy"),
    [
        (SECURE, {}, None),
        (SECURE, {"HTTP_PROXY": PROXY}, None),
        (SECURE, {"ALL_PROXY": "proxy.test:3128"}, PROXY),
        (SECURE, {"https_proxy": PROXY, "HTTPS_PROXY": "http://other.test"}, PROXY),
        (SECURE, {"HTTPS_PROXY": "socks5://proxy.test", "NO_PROXY": "*"}, None),
        ("http://box.test/v1", {"HTTP_PROXY": PROXY}, PROXY),
        ("http://localhost:8080/v1", {"HTTP_PROXY": PROXY}, None),
        ("http://[::1]:8080/v1", {"HTTP_PROXY": PROXY}, None),
        ("https://192.0.2.7/v1", {"HTTPS_PROXY": PROXY, "NO_PROXY": "192.0.2.0/24"}, None),
    ],
)
def test_the_usual_variables_choose_the_proxy(url, environment, proxy):
    assert proxy_for(url, environment) == proxy


@pytest.mark.parametrize(
    ("exempt", "proxy"),
    [
        ("a.test, Provider.test", None),
        (".provider.test", None),
        ("*.provider.test", None),
        ("api.provider.test:443", None),
        ("api.provider.test:8443", PROXY),
        ("vider.test,,", PROXY),
    ],
)
def test_no_proxy_exempts_whole_domains(exempt, proxy):
    assert proxy_for(SECURE, {"HTTPS_PROXY": PROXY, "NO_PROXY": exempt}) == proxy


@pytest.mark.parametrize("value", ["socks5://me:hidden@proxy.test", "http://me:hidden@proxy.test:port"])
def test_a_proxy_that_cannot_be_used_is_named_and_not_shown(value):
    with pytest.raises(NotReadyError, match="HTTPS_PROXY is not") as refused:
        proxy_for(SECURE, {"HTTPS_PROXY": value})
    assert "hidden" not in str(refused.value)


def test_a_file_of_certificates_that_cannot_be_read_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(NotReadyError, match=r"SSL_CERT_FILE names .*absent\.pem"):
        require_certificates(SECURE)


def test_a_python_with_no_certificates_is_told_how_to_get_them(monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    nowhere = ssl.get_default_verify_paths()._replace(cafile=None, capath=None)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: nowhere)
    require_certificates("http://127.0.0.1:8080/v1")
    with pytest.raises(NotReadyError, match="Install Certificates"):
        require_certificates(SECURE)


def serving(authority, name="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    return Upstream(tls=context)


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def gateway(authority, tmp_path_factory):
    """It trusts the authority, which is named by a relative path."""
    folder = tmp_path_factory.mktemp("trusting")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    with Gateway(folder / "log") as gateway:
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            patch.setenv("SSL_CERT_FILE", "ca.pem")
            gateway.start()
        yield gateway


@pytest.fixture
def exchange(gateway, tmp_path):
    def through(live, path=CHAT, **options):
        route = route_in(tmp_path, live)
        gateway.open(route)
        ask(route, path, question(path, stream=True), **options)
        return recorded(gateway, route)[0]

    return through


def test_a_private_authority_is_trusted_once_named(authority, exchange):
    with serving(authority) as upstream:
        assert exchange(Live(base_url=upstream.base_url, key=KEY))[1].text == "ok"


@pytest.mark.parametrize("wrong", ["authority", "name"])
def test_a_server_with_the_wrong_certificate_never_gets_the_key(authority, exchange, wrong):
    with serving(trustme.CA()) if wrong == "authority" else serving(authority, "other.test") as upstream:
        head, _ = exchange(Live(base_url=upstream.base_url, key=KEY))
    assert (head.ending, upstream.requests) == ("unreachable", [])
    assert "SSL_CERT_FILE" in head.detail


@pytest.mark.parametrize("password", ["p%40ss%2Fword-1234", "not-the-password"])
def test_a_proxy_gets_its_password_and_the_provider_its_key(authority, exchange, password):
    credentials = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
    with serving(authority) as upstream, Tunnel(upstream, credentials) as tunnel:
        proxy = proxy_for(upstream.base_url, {"HTTPS_PROXY": f"http://me:{password}@{tunnel.address}"})
        head, reply = exchange(Live(base_url=upstream.base_url, key=KEY, proxy=proxy))
    assert tunnel.targets == [f"127.0.0.1:{upstream.server_port}"]
    assert KEY.encode() not in tunnel.seen
    assert password not in head.model_dump_json()
    if password == "not-the-password":
        assert (head.detail[:22], upstream.requests) == ("The proxy answered 407", [])
    else:
        sent = upstream.requests[0].headers
        assert (reply.text, sent["authorization"]) == ("ok", f"Bearer {KEY}")
        assert "proxy-authorization" not in sent


@pytest.mark.parametrize(
    ("path", "key_header", "expected"),
    [(CHAT, "Api-Key", {"api-key": KEY}), (MESSAGES, "Authorization", {"authorization": f"Bearer {KEY}"})],
)
def test_the_studys_headers_and_query_win_over_the_actors(exchange, upstream, path, key_header, expected):
    live = Live(
        base_url=upstream.base_url.replace("/v1", "/openai/deployments/d"),
        key=KEY,
        key_header=key_header,
        headers={"X-Title": "study"},
        query={"api-version": "2025 a&b"},
    )
    _, reply = exchange(live, path + "?api%2Dversion=1&beta=true", headers={"x-title": "actor"})
    [received] = upstream.requests
    assert received.path == f"/openai/deployments/d{path[3:]}?api-version=2025%20a%26b&beta=true"
    assert {name: value for name, value in received.headers.items() if KEY in value} == expected
    assert (received.headers["x-title"], reply.text) == ("study", "ok")


def test_the_actor_cannot_name_another_address(exchange, upstream):
    with Upstream() as elsewhere:
        address = f"127.0.0.1:{elsewhere.server_port}"
        exchange(Live(base_url=upstream.base_url), headers={"host": address, "x-forwarded-host": address})
    assert elsewhere.requests == []
    assert address not in str(upstream.requests[0].headers)
