"""What version 2 adds to the scanner's rules: credentials that only their place gives away, and loose shapes.

A scanner must not cry wolf, so it asks for a key's exact length. A publication must not leak one.
"""

import re

from sealrun.study.credential_rules.engine import Rule

_LABEL = (
    r"(?:api[ _-]?key|(?:access|secret|private|account|signing|encryption|master|license)[_-]?key"
    r"|secret|token|passw(?:or)?d|passphrase|[_.-]pass|[_.-]pwd|[_-]auth)"
)
LABEL_WORDS = ("key", "secret", "token", "pass", "pwd", "auth", "cookie", "credential")
# A label with more after it, as in SECRET_KEY_BASE, or one that is often no secret.
_WEAK_LABEL = (
    rf"(?:{_LABEL}[\w.-]{{1,30}}|(?:_|\b)key|(?-i:[a-zI]Key)|key-data|credentials?"
    r"|\bauth|authorization|\bpwd|\bpass)"
)
_IS = r"""["']?\]?[ \t]{0,40}(?:=>|:=|\?=|[=:])[ \t]{0,8}"""
_TYPE = r"(?:&(?:'static )?str|str(?:ing)?|SecretStr|Final|(?:Final|Optional)\[str\]|str \| None)"
# What may stand between a label and its value: marks of tables, lists, calls and Markdown, and curly quotes.
_BETWEEN = r"""(?:[\s,:=|>"'`*(\[@\xe2\xef]|\s- |<-| is\b){1,60}(?:[fu]["'])?"""
_QUOTED = r"""(?:"([^\n"]{4,500})"|'([^\n']{4,500})'|`([^\n`]{4,500})`)"""
# It ends at an escaped line break too.
_BARE = r"""([!#-&(-+\--:<?-\[\]-_a-~](?:[!#-&(-+\--:<-\[\]-~]|\\[^nrtu"'\\\s]){5,})"""
_RANDOM = r"[A-Za-z0-9+/_.~-]{16,}={0,2}"
_START = r"(?:^|[^A-Za-z0-9])"
_IN_URL = r"[!#-&(-.0-9;=@-\[\]-~]"

_WORD = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# A value that is masked already, or that only says where the credential is kept.
_STAND_IN = re.compile(
    rb"\[masked:[a-z-]+\].*|\$\{?[A-Z_][A-Z0-9_]*\}?|\$\{[\w.]+\}|\$?\{\{.*|\{[\w.]*\}|%\(?\w+[%)]s?|<[^>]*>|\*+"
    rb"|\$\(.*|os\.(?:environ|getenv)\b.*|process\.env\b.*"
)
_CODE = re.compile(
    rb"(?:self|this|cls|args|config|settings|options)\.[A-Za-z_.]+[):]*|[A-Za-z_.]+[(\[][A-Za-z_.()\[\]=*:-]*"
    rb"|(?:string|number|boolean|undefined|(?:None|null|[Tt]rue|[Ff]alse|str|bytes|bool))[):\]]*"
    rb"|(?:[a-z]+\.){1,4}(?:password|token|secret|apiKey|api_key)\)*|required|identifier|PASSED|FAILED"
)
# A call or an index with small numbers in it, such as `tokens[i+1]`.
_EXPRESSION = re.compile(rb"[a-z_.]+[(\[](?:[a-z_.+*()\[\]:-]|\d{1,3}(?!\d))*")
_ATTRIBUTE = re.compile(rb"[A-Za-z_]+(?:[._][A-Za-z_]+)+[):]*")
# The end of a label whose value is about a credential, or is another kind of key.
_ABOUT = re.compile(
    rb"(?i)(?:ids?|name|file|path|dir|ur[il]|arn|type|hash|sha\d*|digest|fingerprint|version|endpoint|_at|izer\w*"
    rb"|(?:cache|public|pub|primary|foreign|sort|partition|idempotency|object|s3)[_-]?key)\W*\Z"
)


def is_words(value: bytes) -> bool:
    """Whether it reads as a name or a phrase, which a random key of its length almost never does."""
    sizes = [len(word) for word in _WORD.findall(value)]
    return not re.search(rb"\d", value) and max(sizes, default=0) <= 14 and sum(sizes) >= 4 * len(sizes)


def _is_given(data: bytes, start: int, end: int) -> bool:
    return not _STAND_IN.fullmatch(data, start, end)


def _is_quoted_value(data: bytes, start: int, end: int) -> bool:
    # In `ask("password: ") + "x"`, the quote after the label ends a string.
    return _is_given(data, start, end) and not re.match(rb"\s*[),]+(?:\s|$)|\s+[+%]\s", data[start:end])


def _is_bare_value(data: bytes, start: int, end: int) -> bool:
    # In `Token::Number`, the colons part two names.
    if data[start - 1 : start + 1] == b"::" or _CODE.fullmatch(data, start, end):
        return False
    is_assigned_code = data.endswith((b"= ", b"=> "), 0, start) and any(
        code.fullmatch(data, start, end) for code in (_ATTRIBUTE, _EXPRESSION)
    )
    return _is_given(data, start, end) and not is_assigned_code


def _has_digit(data: bytes, start: int, end: int) -> bool:
    return _is_given(data, start, end) and re.search(rb"\d", data[start:end]) is not None


def _looks_random(data: bytes, start: int, end: int) -> bool:
    """Letters and digits that alternate more than in a name, a date or a version."""
    value = data[start:end]
    changes = max(len(re.findall(rb"[0-9]+|[a-z]+|[A-Z]+", run)) for run in re.split(rb"[_./-]", value))
    return changes >= 5 and not is_words(value) and not value.startswith((b"./", b"../", b"~/"))


def _is_weakly_labelled(data: bytes, start: int, end: int) -> bool:
    return not _ABOUT.search(data[max(0, start - 60) : start]) and _looks_random(data, start, end)


def _is_no_phrase(data: bytes, start: int, end: int) -> bool:
    return not is_words(data[start:end].removeprefix(b"sk-"))


SHAPES = (
    Rule(
        "private-key",
        r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----.*?(?:-----END [A-Z0-9 ]{1,50}-----|\z)",
        ("private key",),
    ),
    Rule("private-key", r"Private-Lines: \d+\s+((?:[A-Za-z0-9+/=]+\r?\n)+)", ("private-lines",)),
    Rule("api-key", _START + r"(sk-[\w-]{20,})", ("sk-",), _is_no_phrase),
    Rule(
        "api-key",
        _START + r"([sr]k_(?:live|test)_[A-Za-z0-9]{16,}|(?:gh[pousr]|hf|npm|gsk)_[A-Za-z0-9]{30,}"
        r"|github_pat_\w{22,}|(?:glpat|xox[abeprs]|xapp)-[\w-]{16,}|(?:pypi|xai)-[\w-]{50,}"
        r"|whsec_[A-Za-z0-9+/]{24,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}|ya29\.[\w-]{20,})",
        (
            *("k_live_", "k_test_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "hf_", "npm_", "gsk_"),
            *("github_pat_", "glpat-", "xox", "xapp-", "pypi-", "xai-", "whsec_"),
            *("akia", "asia", "aiza", "ya29."),
        ),
    ),
    Rule("api-key", r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})", ("/api/webhooks/",)),
    Rule("jwt", _START + r"(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)", ("eyj",)),
)

PLACES = (
    Rule(
        "url-password",
        rf"://[^\s/:@\"'\\]{{0,200}}:((?:{_IN_URL}|[:?<>\x80-\xff]){{1,200}})@[\w\[]",
        ("://",),
        _is_given,
    ),
    Rule("url-password", r"://([\w.~%+=-]{16,})(?::(?:x-oauth-basic)?)?@", ("://",), _looks_random),
    Rule(
        "url-password",
        r"(?i)[?&](?:key|sig|signature|x-(?:amz|goog)-signature)=((?:%..|[\w.~+/-]){16,})",
        ("key=", "sig=", "signature="),
        _looks_random,
    ),
    Rule(
        "authorization",
        rf"""(?i)authorization(?:{_IS}|["'], ?)["']?"""
        r"(?:basic|token|bearer|digest|negotiate|bot|api-?key) +([\w.~+/-]{8,}=*)",
        ("authorization",),
    ),
    Rule("authorization", r"(?i)bearer ([\w.~+/-]{8,}=*)", ("bearer ",), _has_digit),
    Rule(
        "authorization",
        rf"""(?i)cookie{_IS}["']?([\w.-]+=[^\s"'\\;]{{8,}}(?:; ?[\w.-]+=[^\s"'\\;]*)*)""",
        ("cookie",),
        _has_digit,
    ),
    Rule(
        "authorization",
        r"""\bcurl\b[^\n]*?\s(?:-u ?|--user[ =])["']?[^\s:"']*:([^\s"']{4,})""",
        ("curl",),
        _is_given,
    ),
    Rule("labelled", rf"(?i){_LABEL}(?:{_IS}|\"\s*:\s*)[br]?{_QUOTED}", LABEL_WORDS, _is_quoted_value),
    Rule("labelled", rf"(?i){_LABEL}{_IS}{_BARE}", LABEL_WORDS, _is_bare_value),
    Rule("labelled", rf"""(?i){_WEAK_LABEL}{_IS}["']?({_RANDOM})""", LABEL_WORDS, _is_weakly_labelled),
    Rule(
        "labelled",
        rf"""(?i)(?:--[a-z-]{{0,20}}{_LABEL}|{_LABEL} is|(?:ENV|set|configure set) \w*{_LABEL})"""
        r""" ["']?([!#-&(-~]{6,})""",
        LABEL_WORDS,
        _has_digit,
    ),
    Rule(
        "labelled",
        rf"""(?i)"--[a-z-]{{0,20}}{_LABEL}",\s*"([^"\n-][^"\n]{{5,500}})\"""",
        LABEL_WORDS,
        _has_digit,
    ),
    # In a declaration with a type.
    Rule("labelled", rf"(?i){_LABEL}(?: ?: ?| ){_TYPE} ?= ?{_QUOTED}", LABEL_WORDS, _is_quoted_value),
    # In a table, a list or prose, as a function's argument, or on the next line.
    Rule(
        "labelled",
        rf"""(?i)(?:{_LABEL}|api[ _-]?keys){_BETWEEN}(?:[\w.]{{1,30}}\(["'])?({_RANDOM})""",
        LABEL_WORDS,
        _looks_random,
    ),
    # A user and a password as a pair.
    Rule("labelled", rf"""(?i)auth(?: ?= ?)?\(["'][^"'\n]{{0,100}}["'], ?{_QUOTED}""", ("auth",), _is_given),
    # In a property list.
    Rule("labelled", rf"(?i){_LABEL}</key>\s*<string>([^<>\n]{{4,500}})<", ("</key>",), _is_given),
    # In XML, and where a name and its value are two fields.
    Rule(
        "labelled",
        rf"(?i)<[\w:.-]*{_LABEL}(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[)?([^<>\s][^<>\n]{{2,500}}?[^<>\s])(?:\]\]>)?\s*</",
        LABEL_WORDS,
        _is_given,
    ),
    Rule(
        "labelled",
        rf"""(?i)\b(?:name|key){_IS}["']?[\w.-]*{_LABEL}["']?,?\s+["']?value{_IS}(?:{_QUOTED}|{_BARE})""",
        ("value",),
        _is_given,
    ),
    # .pgpass
    Rule("labelled", r"(?m)^[\w.*-]+:5432:[\w*-]+:[\w*-]+:(\S+)", (":5432:",), _is_given),
    # .netrc
    Rule(
        "labelled",
        r"(?:\bmachine\s+\S+\.\S+|\bmachine\s+\S+\s+login\s+\S+|\bdefault\s+login\s+\S+)"
        r"(?:\s+(?:login|account|port)\s+\S+)*\s+password\s+(\S+)",
        ("password",),
        _is_given,
    ),
    Rule(
        "labelled",
        r"""(?i)\b(?:identified\s+by|(?:with|encrypted|login)\s+password)\s+'([^'\n]{4,200})'""",
        ("identified", "password"),
        _is_given,
    ),
    Rule(
        "labelled",
        r"""(?:\bsshpass\s+-p ?|\bmysql\w*\s(?:[^\n|;&]*?\s)?-p|\bdocker login\s(?:[^\n|;&]*?\s)?-p """
        r"""|\bredis-cli\s(?:[^\n|;&]*?\s)?-a )"""
        r"""["']?([^\s"']{4,})""",
        ("sshpass", "mysql", "docker login", "redis-cli"),
        _is_given,
    ),
)
