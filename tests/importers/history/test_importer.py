import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealrun.errors import InputError
from sealrun.importers.history.importer import Choice, Histories, list_questions
from sealrun.importers.history.lines import MAX_LINE
from sealrun.importers.history.questions import Limits
from sealrun.study.loader import load_study
from tests.support.manual import TOP

DATA = TOP / "tests/data"
SAMPLES = ["codex-0.133.0", "codex-0.162.0", "codex-0.169.0", "claude-code-2.1.358"]


def plain(role, text):
    return {"role": role, "text": text}


def codex(role, text):
    if role == "summary":
        return {"type": "compacted", "payload": {"message": text}}
    kind = "user_message" if role == "user" else "agent_message"
    return {"type": "event_msg", "payload": {"type": kind, "message": text}}


def claude(role, text, **more):
    kind = "assistant" if role == "assistant" else "user"
    return {"type": kind, "message": {"content": text}, "isCompactSummary": role == "summary", **more}


def save(folder, lines, name="h", encoding="utf-8", end="\n"):
    path = folder / f"{name}.jsonl"
    rows = (each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in lines)
    path.write_bytes((end.join(rows) + end).encode(encoding))
    return path


def talk(count, pad=""):
    return [plain("user" if n % 2 else "assistant", f"said {n}{pad}") for n in range(1, count + 1)]


def bring(path, *picks, **limits):
    study = path.parent / "study"
    return Histories(Choice(picks=picks), Limits(**limits), ["pager-write"]).write([path], study)


def written(imported, name="files/context.json"):
    return json.loads(Path(imported.study, "tasks", imported.tasks[0].id, name).read_bytes())


def test_a_task_has_the_studys_windows_and_states_each_clip(tmp_path):
    lines = [plain("summary", "old"), plain("summary", "s" * 7000), *talk(51, " " + "x" * 2000)]
    imported = bring(save(tmp_path, lines), "h:m51")
    context, task = written(imported), imported.tasks[0]
    assert context["summary"] == "s" * 6000
    assert [(m["id"], len(m["text"])) for m in context["recent"]] == [(f"m{n}", 1200) for n in range(47, 51)]
    pages = [(p["id"], len(p["summary"]), len(p["body"])) for p in context["pages"]]
    assert pages == [(f"m{n}", 120, 1800) for n in range(7, 47)]
    batches = [written(imported, f"intake/{n}/intake.json")["messages"] for n in (1, 2, 3)]
    assert [m["id"] for batch in batches for m in batch] == [f"m{n}" for n in range(7, 51)]
    assert (task.left_out, len(task.clips), task.clips[0].chars) == (6, 45, 7000)
    loaded = load_study(tmp_path / "study").manifest.tasks[0]
    assert (loaded.cluster, loaded.judged_by, len(loaded.arms["pager-write"].setup)) == ("h", "review", 3)


ROLES = st.lists(st.sampled_from(["user", "assistant", "summary"]), max_size=12)


@settings(max_examples=60)
@given(st.sampled_from([plain, codex, claude]), ROLES, ROLES, st.integers(0, 5), st.integers(0, 9))
def test_nothing_from_the_question_onwards_reaches_context_or_intake(form, before, after, recent, archive):
    before = ["assistant", *before]
    lines = [form(role, f"early {n}") for n, role in enumerate(before)]
    lines += [form("user", "CANARY asked"), *(form(role, "CANARY later") for role in after)]
    count = sum(role != "summary" for role in before)
    with tempfile.TemporaryDirectory() as folder:
        imported = bring(save(Path(folder), lines), f"h:m{count + 1}", recent=recent, archive=archive)
        files = [path for path in Path(folder, "study").rglob("*") if path.is_file()]
        found = {path.name: path.read_text() for path in files if "CANARY" in path.read_text()}
        assert found == {"prompt.md": "CANARY asked\n"}
        context = written(imported)
    kept = [each["id"] for each in context["pages"] + context["recent"]]
    assert kept == [f"m{n}" for n in range(max(0, count - recent - archive) + 1, count + 1)]
    summaries = [f"early {n}" for n, role in enumerate(before) if role == "summary"]
    assert context["summary"] == (summaries[-1] if summaries else None)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_real_trace_gives_what_was_said_and_no_boilerplate_or_tool_output(tmp_path, sample):
    imported = bring(save(tmp_path, (DATA / sample / "trace.jsonl").read_text().splitlines()), "h:m4")
    said = [each["text"] for each in written(imported)["recent"]]
    assert said == ["Do the task.", "I'll read AGENTS.md first.", '{"status": "done", "turn": 1}']
    assert imported.histories[0].faults == ()


def test_claude_codes_titles_sub_agents_reminders_and_repeats_are_skipped(tmp_path):
    first = claude("user", "<system-reminder>noise</system-reminder>Hello", uuid="a")
    noise = [claude("user", "noise", isMeta=True), claude("assistant", "noise", isSidechain=True)]
    lines = [{"type": "summary", "summary": "A later title"}, first, first, *noise, claude("user", "Why?")]
    context = written(bring(save(tmp_path, lines), "h:m2"))
    assert context == {
        "summary": None,
        "recent": [{"id": "m1", "role": "user", "text": "Hello"}],
        "pages": [],
    }


def test_a_key_is_masked_before_a_clip_can_halve_it(tmp_path):
    key = "sk-" + "a1" * 20
    imported = bring(
        save(tmp_path, [plain("user", f"use {key}"), plain("user", key)]), "h:m2", recent_chars=20
    )
    assert written(imported)["recent"][0]["text"] == "use [masked:api-key]"
    assert (tmp_path / "study/tasks/h-m2/prompt.md").read_text() == "[masked:api-key]\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_windows_files_are_read_and_elapsed_time_includes_idle_time(tmp_path, encoding):
    lines = [{"role": "user", "content": "你好", "time": f"2026-01-0{day}T00:00:00Z"} for day in (1, 3)]
    imported = bring(save(tmp_path, lines, encoding=encoding, end="\r\n"), "h:m2")
    assert written(imported)["recent"][0]["text"] == "你好"
    assert imported.histories[0].elapsed_seconds == 2 * 86400


def test_each_unreadable_line_is_named_and_the_rest_is_read(tmp_path):
    bad = ["{torn", "[]", plain("robot", "x"), {"role": "user"}, plain("user", "é"), "x" * (MAX_LINE + 5)]
    path = save(tmp_path, [*talk(2), *bad, plain("user", "Why?")], encoding="latin-1")
    listing = list_questions([path], "", 10)
    assert [fault.split(": ")[0] for fault in listing.histories[0].faults] == [
        f"{path}:{n}" for n in range(3, 9)
    ]
    assert [(each.pick, each.line) for each in listing.questions] == [("h:m3", 9)]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_is_refused_with_the_way_to_convert_it(tmp_path, indent):
    (tmp_path / "h.json").write_text(json.dumps(talk(3), indent=indent))
    with pytest.raises(InputError, match=r"h.json:1: a JSON array starts here.*jq -c"):
        list_questions([tmp_path / "h.json"], "", 10)


@pytest.mark.parametrize("name", ["caf\u00e9 du coin", "cafe\u0301 du coin"])
def test_a_historys_name_is_the_same_however_its_accents_are_encoded(tmp_path, name):
    assert list_questions([save(tmp_path, talk(3), name)], "", 10).questions[0].pick == "cafe-du-coin:m3"


def test_only_a_folder_without_a_manifest_gets_one_and_its_schema(tmp_path):
    path = save(tmp_path, talk(7))
    assert "study.schema.json" in bring(path, "h:m3").copied
    assert (tmp_path / "study/study.yaml").read_text().startswith("# yaml-language-server: $schema=study.sch")
    (tmp_path / "study/study.yaml").rename(tmp_path / "study/study.yml")
    assert bring(path, "h:m5").copied == ()


def test_a_sample_follows_its_seed_and_not_the_order_of_files(tmp_path):
    files = [save(tmp_path, talk(40), name) for name in "ab"]

    def sample(folder, files, seed):
        imported = Histories(Choice(sample=4, seed=seed), Limits()).write(files, tmp_path / folder)
        return [task.id for task in imported.tasks]

    assert sample("1", files, 7) == sample("2", files[::-1], 7) != sample("3", files, 8)


def test_nothing_is_overwritten(tmp_path):
    path = save(tmp_path, talk(7))
    bring(path, "h:m3")
    (tmp_path / "study/study.yaml").write_text("mine")
    with pytest.raises(InputError, match="already has h-m3"):
        bring(path, "h:m3", "h:m5")
    assert bring(path, "h:m7").copied == ()
    assert sorted(each.name for each in (tmp_path / "study/tasks").iterdir()) == ["h-m3", "h-m7"]
    assert (tmp_path / "study/study.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("h.jsonl out", "No question is chosen"),
        ("h.jsonl out --pick h:m2", "No such question: h:m2"),
        ("h.jsonl out --pick x:m3", "NAME is one of: h"),
        ("h.jsonl out --sample 5", "more than the 1"),
        ("h.jsonl gone.jsonl --list", "gone.jsonl cannot be read"),
        ("h.jsonl h.jsonl --sample 1", "is not a folder"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(lab, args, message):
    save(lab.root, talk(3))
    assert message in lab.cli("import", "history", *args.split(), exits=2)[1]
    assert not (lab.root / "out").exists()


def receipts(lab):
    run = lab.catalog.find("latest")
    events = (event for chain in run.study.chains for event in run.journal(chain).events)
    return [event for event in events if event.kind != "intent"]


@pytest.mark.engine
@pytest.mark.long
def test_real_traces_run_and_verify_and_no_canary_reaches_an_earlier_request(lab):
    for name, sample, form in (("codex", SAMPLES[2], codex), ("claude", SAMPLES[3], claude)):
        trace = (DATA / sample / "trace.jsonl").read_text().replace("Second task.", "What of CANARYASKED?")
        later = [form(role, "CANARYLATER") for role in ("assistant", "summary", "user")]
        save(lab.root, [*trace.splitlines(), *later], name)
    lab.cli(
        "import", "history", "codex.jsonl", "claude.jsonl", lab.study, "--pick=codex:m4", "--pick=claude:m4"
    )
    results = lab.run()
    assert (len(results.episodes), len(results.setup)) == (2 * 5, 2 * 3)
    requests = {each.call: each.exchanges for each in receipts(lab) if each.kind == "receipt"}
    for episode in (*results.setup, *results.episodes):
        sent = b"".join(lab.read(each.request) for call in episode.calls for each in requests[call.id])
        assert sent
        assert b"CANARYLATER" not in sent
        assert (b"CANARYASKED" in sent) == (not episode.is_setup)
        assert episode.is_setup or episode.status == "answered"


def test_files_with_no_message_are_named_and_stop_nothing_unless_all_are_so(tmp_path):
    (tmp_path / "empty.jsonl").touch()
    (tmp_path / "binary.jsonl").write_bytes(bytes(range(256)))
    (tmp_path / "dangling.jsonl").symlink_to("nowhere")
    bad = [save(tmp_path, ['{"role": "user", "te'], "torn")]
    bad += (tmp_path / f"{name}.jsonl" for name in ("empty", "binary", "dangling"))
    files = [*bad, save(tmp_path, talk(3))]
    imported = Histories(Choice(sample=1), Limits()).write(files, tmp_path / "study")
    assert ([task.id for task in imported.tasks], list(imported.skipped)) == (["h-m3"], list(map(str, bad)))
    assert list_questions(files, "", 10).skipped == imported.skipped
    with pytest.raises(InputError, match=r"(?s)No such question: torn:m2.*torn.jsonl: it holds no message"):
        Histories(Choice(picks=("torn:m2",)), Limits()).write(files, tmp_path / "study")
    with pytest.raises(InputError, match=r"empty\.jsonl.* hold no message"):
        Histories(Choice(sample=1), Limits()).write(bad, tmp_path / "study")


def test_the_zero_time_of_some_loggers_stops_nothing(tmp_path):
    lines = [line | {"time": "0001-01-01T00:00:00Z"} for line in talk(3)]
    assert len(list_questions([save(tmp_path, lines)], "", 10).questions) == 1
