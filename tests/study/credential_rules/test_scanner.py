"""The scanner's rules are data that never changes, and that only the commands which search ever load."""

import hashlib
import random
import subprocess
import sys

from sealrun.study.credential_rules.engine import RuleSet, compiled
from sealrun.study.credential_rules.scanner import RULES_FILE, scanner_rules
from sealrun.study.credential_rules.v2 import credential_rules


def test_the_rules_are_those_that_publications_rest_on():
    digest = hashlib.sha256(RULES_FILE.read_bytes()).hexdigest()
    assert digest == "3fab5ea21280edd02eafdeb67018c04efae0a6490640162d2cd26cb0999212d6"


def test_every_rule_compiles_and_has_a_keyword():
    assert all(compiled(rule.pattern) and rule.keywords for rule in scanner_rules())


def test_the_sieve_lets_through_all_that_the_rules_alone_find():
    draw, sieved = random.Random(1), credential_rules()
    plain, kinds = RuleSet(sieved.rules), set()
    pieces = [
        *(
            "password",
            "API_KEY",
            "token",
            "Bearer ",
            "Cookie",
            "--secret",
            "curl -u me",
            "https://me",
            "@host",
        ),
        *(
            "sk-",
            "machine a.b password ",
            "Authorization: basic ",
            "</key><string>",
            "<",
            "\xe9",
            "name",
            "value",
        ),
        *("=", ": ", ":", " ", '"', "'", "\n", " is "),
    ]
    for _ in range(300):
        parts = (draw.choice(pieces) if draw.random() < 0.8 else draw.randbytes(12).hex() for _ in range(60))
        data = "".join(parts).ljust(300).encode("latin-1")
        found = list(plain.search(data))
        assert list(sieved.search(data)) == found
        kinds |= {kind for *_, kind in found}
    assert kinds >= {"labelled", "authorization", "api-key", "url-password"}


def test_the_help_does_not_load_the_search_engine():
    command = [sys.executable, "-X", "importtime", "-m", "sealrun", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "sealrun.cli" in imports
    assert "re2" not in imports
