"""Prints LoCoMo's score for the answer on stdin, and exits 0 if that is at least a half.

Usage: locomo_f1.py TYPE [RIGHT_ANSWER]

The method is that of Maharana et al. (2024). Words are stemmed by Porter's algorithm (1980), with the
departures that NLTK makes from it. It is one file, since an isolated Python imports nothing beside it.
"""

import re
import string
import sys
from collections import Counter

ABSTENTIONS = ("no information available", "not mentioned")
IRREGULAR = {"skies": "sky", "dying": "die", "lying": "lie", "tying": "tie"}
IRREGULAR |= {f"{word}s": word for word in ("inning", "outing", "canning")}
UNCHANGED = ("sky", "news", "inning", "outing", "canning", "howe", "proceed", "exceed", "succeed")
# In each step, only the first ending that the word has is tried.
SECOND = (
    "ational:ate tional:tion enci:ence anci:ance izer:ize bli:ble alli:al entli:ent eli:e ousli:ous "
    "ization:ize ation:ate ator:ate alism:al iveness:ive fulness:ful ousness:ous aliti:al iviti:ive "
    "biliti:ble fulli:ful"
)
THIRD = "icate:ic ative: alize:al iciti:ic ical:ic ful: ness:"
FOURTH = "al ance ence er ic able ible ant ement ment ent ion ou ism ate iti ous ive ize"


def shape(word: str) -> str:
    """A c for each consonant and a v for each vowel. After a consonant, y is a vowel."""
    found = ""
    for letter in word:
        found += "v" if letter in "aeiou" or (letter == "y" and found.endswith("c")) else "c"
    return found


def syllables(word: str) -> int:
    return shape(word).count("vc")


def ends_short(word: str) -> bool:
    return shape(word) == "vc" or (shape(word).endswith("cvc") and word[-1] not in "wxy")


def without_inflection(word: str) -> str:
    word = (
        word[:-1] if len(word) == 4 and word.endswith("ies") else re.sub(r"(ss|i)es$|(?<!s)s$", r"\1", word)
    )
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if syllables(word[:-3]) else word
    root = re.sub(r"(ed|ing)$", "", word)
    if root == word or "v" not in shape(root):
        return word
    if root.endswith(("at", "bl", "iz")):
        return root + "e"
    if root[-2:] == root[-1] * 2 and shape(root).endswith("c"):
        return root if root[-1] in "lsz" else root[:-1]
    return root + "e" * (syllables(root) == 1 and ends_short(root))


def replaced(word: str, rules: str, least: int) -> str:
    for ending, _, new in (rule.partition(":") for rule in rules.split()):
        if word.endswith(ending):
            root = word.removesuffix(ending)
            fits = syllables(root) >= least and (ending != "ion" or root.endswith(("s", "t")))
            return root + new if fits else word
    return word


def stem(word: str) -> str:
    if word in IRREGULAR or word in UNCHANGED or len(word) <= 2:
        return IRREGULAR.get(word, word)
    word = without_inflection(word)
    if word.endswith("y") and len(word) > 2 and shape(word)[-2] == "c":
        word = word[:-1] + "i"
    word = replaced(word, "alli:al", 1)
    word = word[:-1] if word.endswith("logi") and syllables(word[:-3]) else replaced(word, SECOND, 1)
    word = replaced(replaced(word, THIRD, 1), FOURTH, 2)
    if word.endswith("e") and syllables(word[:-1]) > ends_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and syllables(word[:-1]) > 1 else word


def stems(text: str) -> Counter[str]:
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return Counter(map(stem, re.sub(r"\b(?:an?|the|and)\b", " ", bare).split()))


def f1(answer: str, right: str) -> float:
    ours, theirs = stems(answer), stems(right)
    shared = sum((ours & theirs).values())
    return 2 * shared / (sum(ours.values()) + sum(theirs.values())) if shared else 0


def score(answer: str, kind: str, right: str = "") -> float:
    if kind == "adversarial":
        return float(any(phrase in answer.lower() for phrase in ABSTENTIONS))
    if kind == "multi-hop":
        best = [max(f1(part, wanted) for part in answer.split(",")) for wanted in right.split(",")]
        return sum(best) / len(best)
    return f1(answer, right.partition(";")[0] if kind == "open-domain" else right)


if __name__ == "__main__":
    found = score(sys.stdin.buffer.read().decode(errors="replace"), *sys.argv[1:])
    print(found)
    sys.exit(found < 0.5)
