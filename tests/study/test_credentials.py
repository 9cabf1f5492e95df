import pytest

from sealrun.study.credentials import mask_credentials

BODY = "a1B2" * 9


@pytest.mark.parametrize(
    ("shape", "secret", "kind"),
    [
        ("use {} now", "sk-ant-" + BODY, "api-key"),
        ("用{}登录", "ghp_" + BODY, "api-key"),
        ("id {}", "AKIA" + "A1" * 8, "api-key"),
        ("{}", f"eyJ{BODY}.{BODY}.{BODY}", "jwt"),
        ("postgres://me:{}@db/app", "p@ss", "url-password"),
        ("-H 'Authorization: Basic {}'", "dXNlcjpwYXNz", "authorization"),
        ("DB_PASSWORD={} make", "hunter22", "labelled"),
        ('{{"api_key": "{}"}}', "two words", "labelled"),
        ("login --password {} now", "hunter22", "labelled"),
        ("the password is {} today", "hunter22", "labelled"),
        ("密码\uff1a{}。", "hunter22", "labelled"),
        ("API_KEY={}", "sk-" + BODY, "api-key"),
        ("a {} b", "-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----", "private-key"),
        ("cut off: {}", "-----BEGIN PRIVATE KEY-----\nabc", "private-key"),
    ],
)
def test_a_credential_is_replaced_once_and_its_surroundings_stay(shape, secret, kind):
    masked = mask_credentials(shape.format(secret))
    assert masked == (shape.format(f"[masked:{kind}]"), {kind: 1})
    assert mask_credentials(masked.text) == (masked.text, {})


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens: 250000",
        "API_KEY=$OPENAI_API_KEY",
        "the task-list-of-the-second-quarter-plan",
        "http://localhost:8080/a@b",
        "the token is expired, with bearer authentication",
        "commit " + "ab12" * 10,
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask_credentials(text) == (text, {})
