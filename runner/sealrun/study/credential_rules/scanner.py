"""The rules taken from the secret scanner Betterleaks. They only search: nothing is sent anywhere."""

import math
import re
import tomllib
from collections import Counter
from functools import partial
from pathlib import Path

from sealrun.study.credential_rules.engine import Rule
from sealrun.study.credential_rules.own import is_words

RULES_FILE = Path(__file__).with_name("betterleaks-1.7.0.toml")
# The scanner reads source code, where a key ends at a quote or a space. In prose it may end at a comma too.
_SOURCE_END, _ANY_END = r"""(?:\\?['"\x60]|[\s;]|\\[nr]|$)""", r"(?:[^\w-]|$)"
# And in a file's name it may follow an underscore.
_WORD_START = re.compile(r"\A(\(\?i\))?\\b(?=\([^?])")


def scanner_rules() -> list[Rule]:
    return [
        Rule(
            "api-key",
            _WORD_START.sub(r"\1(?:^|[^A-Za-z0-9])", rule["regex"]).replace(_SOURCE_END, _ANY_END),
            tuple(rule["keywords"]),
            partial(_is_random, rule.get("entropy", 0)),
            rule.get("secretGroup"),
        )
        if rule["id"] != "jwt-base64"
        # Its groups name parts of the token.
        else Rule("jwt", f"({rule['regex']})", tuple(rule["keywords"]))
        for rule in tomllib.loads(RULES_FILE.read_text(encoding="utf-8"))["rules"]
    ]


def _is_random(least: float, data: bytes, start: int, end: int) -> bool:
    shares = [count / (end - start) for count in Counter(data[start:end]).values()]
    # Rounded, since the last digit of a logarithm differs between machines.
    entropy = round(-math.fsum(share * math.log2(share) for share in shares), 6)
    return entropy >= least and not is_words(data[start:end])
