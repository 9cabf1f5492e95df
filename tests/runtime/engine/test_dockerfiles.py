"""A Dockerfile is built as it is written, or refused by name."""

import secrets
from types import SimpleNamespace

import pytest

from sealrun.errors import NotReadyError
from sealrun.runtime.engine.dockerfile_builders import build_dockerfile, find_builder, require_understood
from sealrun.runtime.engine.dockerfile_features import HERE_DOCUMENT, buildkit_features
from tests.support.lab import shell

WITH_BODY = "FROM a\nRUN <<EOF\ntrue\nEOF\n"
WITH_MOUNT = "FROM a\nRUN --mount=type=cache,target=/c true\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (WITH_BODY, [(2, HERE_DOCUMENT)]),
        (
            "FROM a\r\nrun cat > f 3<<-'A B'\r\n\tx\r\n\tA B\r\nADD --link a b\r\n",
            [(2, HERE_DOCUMENT), (5, "ADD --link")],
        ),
        ("FROM a\nRUN true \\\n# a comment\n\n  && cat << EOF\nEOF", [(2, HERE_DOCUMENT)]),
        ("FROM a\nONBUILD COPY <<A <<B /\nRUN --mount=x y\nA\nARG TARGETOS\nB\n", [(2, HERE_DOCUMENT)]),
        ("FROM a\nRUN \\\n --mount=x --network=none true\n", [(2, "RUN --mount"), (2, "RUN --network")]),
        ("# escape=`\nFROM a\nCOPY --chown=1 `\n --chmod=755 a b\n", [(3, "COPY --chmod")]),
        ("FROM a\nARG X=1 TARGETARCH\n", [(2, "TARGETARCH")]),
        ("ARG A=${TARGETOS}\nFROM --platform=$BUILDPLATFORM a\n", [(1, "TARGETOS"), (2, "BUILDPLATFORM")]),
        ("FROM a\nADD https://example.org/r.git#v1 /r\n", [(2, "ADD of a git repository")]),
        ("\ufeff#  Syntax = example.org/other:1\nFROM a\n", [(1, "# syntax=example.org/other:1")]),
    ],
)
def test_what_needs_buildkit_is_found_with_its_line(text, expected):
    assert buildkit_features(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "FROM a\n# RUN <<EOF\nRUN true \\\n # --mount=x <<EOF\n && true",
        'FROM a\nRUN echo \'cat <<EOF\' "a \\" <<B" \\<<C --mount=x',
        "FROM a\nRUN echo $(( 1 << 2 )) $((1<<2)) && cat <<< word",
        'FROM a\nRUN ["sh", "-c", "cat", "<<EOF"]\nCMD cat <<EOF\nLABEL a=--chmod',
        "FROM --platform=linux/amd64 a\nCOPY --from=b --chown=1 a b\nHEALTHCHECK --interval=1s CMD true",
        "FROM a\nARG TARGETARCH=amd64 TARGET BUILD_OS\nRUN echo $TARGETOS",
        "ARG TARGETARCH=amd64\nFROM a:$TARGETARCH\nARG TARGETARCH",
        "FROM a\nADD https://example.org/r.git.tar /r.git",
        "# syntax=docker/dockerfile:1.7\nFROM a",
        "# A comment.\n# syntax=example.org/other\nFROM a",
    ],
)
def test_what_only_looks_like_it_is_not(text):
    assert buildkit_features(text) == []


@pytest.mark.parametrize(
    ("engine_name", "has_buildx", "text", "refusal"),
    [
        ("Docker 28.5", True, WITH_BODY, None),
        ("Docker 28.5", False, WITH_MOUNT, r"RUN --mount \(line 2\).*install `docker buildx`"),
        ("Docker 28.5", False, f"# syntax=docker/dockerfile:1\n{WITH_BODY}", r"here-document \(line 3\)"),
        ("Docker 20.10", True, WITH_MOUNT, None),
        ("Docker 20.10", True, WITH_BODY, "here-document.*Docker 23"),
        ("Docker 20.10", True, f"# syntax=docker/dockerfile:1\n{WITH_BODY}", None),
        ("Podman 4.3", True, WITH_MOUNT, None),
        ("Podman 4.3", True, WITH_BODY, r"here-document.*Podman 4\.8"),
        ("Podman 5.0", False, WITH_BODY, None),
    ],
)
def test_each_builder_is_refused_only_what_it_would_misread(
    tmp_path, monkeypatch, engine_name, has_buildx, text, refusal
):
    (tmp_path / "docker").write_text(f"#!/bin/sh\nexit {0 if has_buildx else 1}\n")
    (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("DOCKER_BUILDKIT", raising=False)
    version = tuple(map(int, engine_name.split()[1].split(".")))
    builder = find_builder(
        SimpleNamespace(description=engine_name, is_podman="Podman" in engine_name, version=version)
    )
    if refusal is None:
        require_understood(builder, text, "Dockerfile")
    else:
        with pytest.raises(NotReadyError, match=refusal):
            require_understood(builder, text, "Dockerfile")


@pytest.mark.engine
def test_without_buildkit_a_here_document_stops_the_freeze(lab):
    lab.env["DOCKER_BUILDKIT"] = "0"
    lab.file("image/Dockerfile", WITH_BODY)
    lab.write(actor=shell("true"), environment={"dockerfile": "image/Dockerfile"})
    said = lab.cli("freeze", lab.study, exits=3)[1]
    assert "a here-document (line 2)" in said
    assert "Unset DOCKER_BUILDKIT" in said


@pytest.mark.engine
def test_a_build_needs_no_credential_helper_and_obeys_its_own_ignore_file(engine, tmp_path, monkeypatch):
    files = {
        "config.json": '{"credsStore": "uninstalled"}',
        "Dockerfile": "FROM scratch\nCOPY . /\n",
        "Dockerfile.dockerignore": "left-out",
        "context/.dockerignore": "kept",
        "context/kept": secrets.token_hex(8),
        "context/left-out": "",
    }
    (tmp_path / "context").mkdir()
    for path, text in files.items():
        (tmp_path / path).write_text(text)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", engine.endpoint.url)
    name = f"sealrun-test-built:{secrets.token_hex(8)}"
    build_dockerfile(engine, tmp_path / "context", tmp_path / "Dockerfile", "Dockerfile", name)
    try:
        assert engine.read_file(name, "/kept") == files["context/kept"].encode()
        assert engine.read_file(name, "/left-out") is None
    finally:
        engine.remove_image(name)
