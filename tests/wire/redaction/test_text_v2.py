"""Version 2 finds a secret however a program wrote it. Every secret here is a dummy, made at run time."""

import bz2
import gzip
import html
import io
import json
import lzma
import random
import re
import string
import tarfile
import zipfile
import zlib
from urllib.parse import quote

import pytest
import zstandard

from sealrun.actors.registry import traffic_rules
from sealrun.wire.redaction import packed
from sealrun.wire.redaction.versions import text_redactor

BODY = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=40))
HEX = "".join(random.Random(2).choices("0123456789abcdef", k=64))
KEY, USER = "sk" + f"-ant-{BODY}", "mlindqvist"


def redactor(**options):
    return text_redactor(2, traffic_rules(), **options)


def zipped(data, name="a.txt"):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return file.getvalue()


def tarred(data):
    member = tarfile.TarInfo("a.txt")
    member.size = len(data)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


WRITINGS = {
    "plain": str.encode,
    "JSON": lambda text: json.dumps({"out": f"ran\n{text}"}).encode(),
    "JSON in a log": lambda text: f"INFO {json.dumps(json.dumps({'out': chr(9) + text}))}".encode(),
    "Python's repr": lambda text: repr(f"ran\n{text}".encode()).encode(),
    "coloured": lambda text: f"\x1b[1;31m{text}\x1b[0m".encode(),
    "coloured, in JSON": lambda text: f"got {json.dumps(f'{chr(27)}[32m{text}')}".encode(),
    "coloured by tput": lambda text: f"\x1b(B\x1b[m\x1b(B{text}".encode(),
    "coloured, by cat -v": lambda text: f"^[[32m{text}^[[0m".encode(),
    "percent": lambda text: f"next=%0A{quote(text, safe='')}".encode(),
    "HTML": lambda text: f"<pre>{html.escape(text)}</pre>".encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 with no mark": lambda text: f"written {text}".encode("utf-16-be"),
    "UTF-16 after plain text": lambda text: b"log:\n" + text.encode("utf-16-le"),
}
SECRETS = {
    "shape": (f"{KEY} was used", BODY),
    "scanner's shape": ("dop" + f"_v1_{HEX}, then", HEX),
    "label": (f'db_password = "{BODY}"', BODY),
    "label with a suffix": (f"API_TOKEN_PROD={BODY}", BODY),
    "label as an argument": (f"define('DB_PASSWORD', '{BODY}');", BODY),
    "label in a table": (f"| api_key | {BODY} |", BODY),
    "header": (f"Authorization: Bearer {BODY}", BODY),
    "cookie": (f"Cookie: session={BODY}", BODY),
    "address": (f"redis://:{BODY}@cache:6379", BODY),
    "option": (f"curl -s -u deploy:{BODY} localhost", BODY),
    "Linux home": (f"/home/{USER}/src/a.c", USER),
    "macOS home": (f"/Users/{USER}/Library", USER),
    "Windows home": (f"D:\\Users\\{USER}\\src", USER),
    "home in an editor's link": (f"vscode://file/Users/{USER}/a.c", USER),
    "home under WSL": (f"//wsl$/Ubuntu/home/{USER}/a.c", USER),
    "mounted home": (f"/cygdrive/c/Users/{USER}/src", USER),
}


@pytest.mark.parametrize("writing", WRITINGS)
def test_each_kind_of_secret_is_removed_from_each_way_of_writing_it(writing):
    copies = {name: redactor().data(WRITINGS[writing](text)) for name, (text, _) in SECRETS.items()}
    left = [name for name, copy in copies.items() if SECRETS[name][1].encode() in copy.replace(b"\0", b"")]
    assert left == []


@pytest.mark.parametrize(
    "form",
    [
        *('api_key: str = "@"', "const apiKey: string = '@';", 'const API_KEY: &str = "@";'),
        *('var apiKey string = "@"', "API_KEY ?= @", 'api_key <- "@"', f"password{' ' * 20}= @"),
        *("**API key:** @", "**API key**: `@`", "Your API key is: @", "api_key = \u201c@\u201d"),
        *('apiKey = """@"""', 'api_key = f"@"', 'API_KEY = (\n    "@"\n)', 'api_key = SecretStr("@")'),
        *('setApiKey("@")', 'openaiKey: "@"', '{"key": "@"}', '{"api_keys": ["@"]}', "api_keys:\n  - @"),
        *('get(url, auth=("deploy", "@"))', "redis-cli -a @", '{"Authorization": "@"}'),
        "<key>ApiKey</key>\n<string>@</string>",
    ],
)
def test_a_labelled_key_is_removed_from_code_and_prose(form):
    assert redactor().text(form.replace("@", BODY)) == form.replace("@", "[masked:credential]")


@pytest.mark.parametrize(
    "form",
    [
        *("/mnt/nfs/home/{}/a.c", "/Volumes/Macintosh HD/Users/{}", "HOMEPATH=\\Users\\{}"),
        *(
            "http://localhost:5173/@fs/home/{}/a.js",
            "ssh://box/home/{}/a.git",
            "/tmp/claude-1000/-home-{}-app",
        ),
    ],
)
def test_a_home_is_removed_behind_a_mount_or_a_host(form):
    assert USER not in redactor().text(form.format(USER))


@pytest.mark.parametrize("level", range(1, 10))
def test_zlib_is_opened_at_every_level(level):
    assert redactor().data(zlib.compress(f"{KEY} {KEY}".encode(), level)) == b"[masked:archive]"


def test_a_formula_is_not_taken_for_zlib():
    assert redactor().data(b"x^2 + 1\n") == b"x^2 + 1\n"


def test_a_colour_code_inside_a_key_does_not_hide_it():
    assert redactor().text(f"found \x1b[31m{KEY[:6]}\x1b[m\x1b[K{KEY[6:]}!").endswith("[masked:credential]!")


def test_json_stays_json_and_wide_text_stays_wide():
    document = {"env": [{"name": "DB_PASSWORD", "value": BODY}], "log": f"a\n{KEY}\nb", "size": 7}
    assert json.loads(redactor().text(json.dumps(document))) == {
        "env": [{"name": "DB_PASSWORD", "value": "[masked:credential]"}],
        "log": "a\n[masked:credential]\nb",
        "size": 7,
    }
    assert redactor().data(f"é {KEY}\r\n".encode("utf-16")).decode("utf-16") == "é [masked:credential]\r\n"


@pytest.mark.parametrize(
    "text",
    [
        f"sha256:{HEX}  dist/app.whl",
        "def login(self, password: str, token=None):\n    self.token = token\n    key = cache_key(user)",
        "api_key = os.environ['KEY']\nPASSWORD=${PASSWORD}",
        "GET /api/users/42 from /home/actor/.profile, see example.org/home/news",
        "use crate::token::TokenKind;\nToken::LeftParen => 1,\ntests/a.py::test_token::test_empty",
        "token = tokens[i+1]\ntoken = match.group(1)\ntokens.map(token => token.value)",
        "password: req.body.password,\nUnexpected token: identifier\ntest_password: PASSED",
        "App\\Models\\Users\\Profile",
        "pip install flask-sqlalchemy-migrations-and-more",
    ],
)
def test_ordinary_text_keeps_its_bytes(text):
    assert redactor().data(text.encode()) == text.encode()


def test_a_saved_stream_is_joined_before_it_is_searched():
    pieces = (KEY[start : start + 5] for start in range(0, len(KEY), 5))
    events = ({"type": "content_block_delta", "index": 0, "delta": {"text": piece}} for piece in pieces)
    copy = redactor().text("".join(f"data: {json.dumps(event)}\n\n" for event in events))
    texts = (json.loads(line)["delta"]["text"] for line in re.findall("data: (.*)", copy))
    assert "".join(texts) == "[masked:credential]"


def test_a_pattern_and_a_known_secret_are_found_in_decoded_text():
    texts = redactor(patterns=[re.compile(r"\bACME/\d+")], known={"open sesame now": "credential"})
    assert texts.text("x\\nACME%2F12 open%20sesame%20now") == "x\\n[masked:pattern] [masked:credential]"


def test_names_that_mask_alike_stay_apart():
    names = redactor().names([f"{KEY}.log", f"{KEY[:-1]}x.log", "[masked:credential].log"])
    assert list(names.values()) == [f"[masked:credential]{number}.log" for number in ("~2", "~3", "")]


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zstandard.compress, zipped, tarred]


@pytest.mark.parametrize("pack", [*PACKERS, lambda data: zipped(tarred(data))])
def test_a_packed_file_is_withheld_only_if_it_holds_a_secret(pack):
    harmless = pack(b"nothing to see\n" * 20)
    assert redactor().data(harmless) == harmless
    assert redactor().data(pack(f"{KEY}\n".encode() * 20)) == b"[masked:archive]"


def test_the_names_in_an_archive_are_searched():
    assert redactor().data(zipped(b"", f"/home/{USER}/notes")) == b"[masked:archive]"


@pytest.mark.parametrize(
    ("data", "obstacle"),
    [
        (gzip.compress(HEX.encode())[:-12], "damaged"),
        (b"7z\xbc\xaf\x27\x1c" + bytes(30), "format"),
        (gzip.compress(bytes(5000)), "size"),
        (zipped(zipped(zipped(zipped(zipped(b"deep"))))), "size"),
    ],
    ids=["torn", "7-Zip", "large", "deep"],
)
def test_a_packed_file_that_cannot_be_searched_is_withheld_with_the_reason(monkeypatch, data, obstacle):
    monkeypatch.setattr(packed, "MAX_BYTES", 4000)
    texts = redactor()
    assert (texts.data(data), texts.obstacles) == (b"[masked:unsearched]", {obstacle})


def test_a_picture_stays_and_is_named_as_unsearched():
    texts, picture = redactor(), b"\x89PNG\r\n\x1a\n" + bytes(range(256))
    assert (texts.data(picture), texts.obstacles) == (picture, {"media"})


def test_version_1_still_misses_what_it_missed():
    text = f"ran\\n{KEY} in /mnt/c/Users/{USER}"
    assert text_redactor(1, traffic_rules()).text(text) == text


def test_a_second_pass_finds_what_the_first_learned_in_a_text_that_the_first_found_clean():
    first, text = redactor(), f"first \x1b[1m{HEX[:30]}\x1b[0m{HEX[30:]}, at /home/{USER}/x"
    assert (first.text(text).count("[masked:"), first.text(f"token={HEX}")) == (
        1,
        "token=[masked:credential]",
    )
    second = redactor(known=first.learned)
    second.follow(first)
    assert second.text(text) == redactor(known=first.learned).text(text)
    assert HEX[:30] not in second.text(text)
