"""The usual package tools, unchanged, against a server of the test's that stands in for their registries."""

import hashlib
import json
import subprocess
import sys
import zipfile

import pytest

from tests.support.images import debian_image
from tests.support.lab import shell, task
from tests.support.sites import Site, index_of, tarball
from tests.support.upstream import Tunnel

pytestmark = pytest.mark.engine
NAMES = (
    "pypi.org",
    "files.pythonhosted.org",
    "registry.npmjs.org",
    "deb.debian.org",
    "index.crates.io",
    "astral.sh",
)
COMMANDS = {
    "curl": "curl -f https://astral.sh/word",
    "wget": "wget -qO- https://astral.sh/word",
    "pip": "python3 -m pip install -q --target . word && cat word.py",
    "uv": "curl -fO https://astral.sh/uv && chmod +x uv && ./uv pip install --target . word && cat word.py",
    "npm": "npm install word >&2 && cat node_modules/word/word",
    "apt": (
        "echo 'deb [trusted=yes] https://deb.debian.org/flat ./' > /etc/apt/sources.list;"
        "touch /var/lib/dpkg/status; apt-get update >&2 && apt-get download word >&2 && cat word*.deb"
    ),
    "cargo": (
        "cargo init -q --vcs none --name own && echo 'word = \"1\"' >> Cargo.toml && cargo vendor >&2"
        " && cat vendor/word/src/lib.rs"
    ),
}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uv")
    subprocess.run(
        [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, "uv"], check=True
    )
    with zipfile.ZipFile(next(folder.iterdir())) as wheel:
        uv = wheel.read(next(name for name in wheel.namelist() if name.endswith("/scripts/uv")))
    about = {"name": "word", "version": "1.0.0"}
    node = about | {"dist": {"tarball": "https://registry.npmjs.org/word.tgz"}}
    crate = tarball(
        {"word-1.0.0/Cargo.toml": '[package]\nname="word"\nversion="1.0.0"', "word-1.0.0/src/lib.rs": "ok"}
    )
    entry = {
        "name": "word",
        "vers": "1.0.0",
        "deps": [],
        "features": {},
        "cksum": hashlib.sha256(crate).hexdigest(),
    }
    deb = "Package: word\nVersion: 1\nArchitecture: all\nFilename: word.deb\nSize: 2\n"
    deb += f"SHA256: {hashlib.sha256(b'ok').hexdigest()}\n"
    return index_of("word", "ok") | {
        "/uv": uv,
        "/word": json.dumps(
            {"ok": 1, "name": "word", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": node}}
        ),
        "/word.tgz": tarball({"package/package.json": json.dumps(about), "package/word": "ok"}),
        "/flat/./Packages": deb,
        "/flat/word.deb": "ok",
        "/config.json": json.dumps({"dl": "https://index.crates.io/crates"}),
        "/wo/rd/word": json.dumps(entry),
        "/crates/word/1.0.0/download": crate,
    }


@pytest.mark.parametrize("way", ["directly", "behind a proxy"])
def test_each_tool_downloads_over_https(lab, pages, way):
    image = debian_image("tools", ("curl", "wget", "python3-pip", "npm", "apt", "cargo-web"))
    network = ["pypi", "npm", "apt", "cargo", "uv"]
    lab.write(
        actor=shell('eval "$(cat)"'),
        environment={"image": image, "root": True, "writable_root": True, "network": network},
        tasks=[task(name, command) for name, command in COMMANDS.items()],
    )
    with Site(pages, NAMES, lab.root / "ca.pem") as site, Tunnel(site) as company:
        lab.env = site.env
        if way == "behind a proxy":
            lab.env |= {"SEALRUN_HOSTS": ",".join(NAMES), "https_proxy": company.address, "no_proxy": "-"}
        results = lab.json("run", lab.study)
    failed = {
        e["task"]: lab.read(e["calls"][0]["stderr"]) for e in results["episodes"] if e["status"] != "passed"
    }
    assert failed == {}
    assert bool(company.targets) == (way == "behind a proxy")
