"""Services: ready before the call, stopped after it, with a state that lasts for the chain."""

import pytest

from sealrun.store.snapshots import trees
from tests.support.crashes import holding, left
from tests.support.lab import CLAUDE, CLIENT, CODEX, asking, calls, outcomes, shell, task
from tests.support.sites import GET, Site
from tests.support.upstream import fails, says

pytestmark = pytest.mark.engine

# Keeps each path that it is asked for, and writes them down only when it is told to stop.
NOTES = (
    CLIENT
    + """
import http.server, signal, time
path = os.environ["SEALRUN_STATE"] + "/notes"
notes = open(path).read().split() if os.path.exists(path) else []
def save(*_):
    said = [ask("saving")] if "OPENAI_BASE_URL" in os.environ else []
    open(path, "w").write(" ".join(notes + said))
    os._exit(0)
signal.signal(signal.SIGTERM, save)
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        notes.append(self.path[1:])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(" ".join(notes).encode())
time.sleep(0.5)
http.server.HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
"""
)
MCP = """
import http.server, json
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        tool = {"name": "find_the_plum", "description": "Finds it.", "inputSchema": {"type": "object"}}
        about = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        about["serverInfo"] = {"name": "fruit", "version": "1"}
        result = about if asked["method"] == "initialize" else {"tools": [tool]}
        body = json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}) if "id" in asked else ""
        self.send_response(200 if body else 202)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())
    def do_GET(self):
        self.send_error(405)
http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
"""


def notes(lab, source=NOTES):
    lab.file("server/server.py", source)
    return {"services": {"notes": {"command": ["python3", "server.py"], "files": "server", "port": 8000}}}


def state_of(lab, call):
    objects = lab.catalog.find("latest").objects
    return objects.read(trees.find(objects, call["services"]["notes"]["state"], "notes").digest).decode()


def test_its_state_lasts_for_the_chain_and_its_requests_count(lab, upstream):
    look = "import glob; print('ok', glob.glob('/.sealrun/state/*') + glob.glob('*.py'), end=' ');"
    note = "print(urllib.request.urlopen('http://notes:8000/' + sys.stdin.read()).read().decode())"
    lab.run(
        actor=asking(look + note),
        providers=upstream.providers,
        environment=notes(lab),
        chain=True,
        tasks=[task("a", "one"), task("b", "two")],
    )
    made = [episode["calls"][0] for episode in lab.json("show", "latest")["episodes"]]
    assert [call["response"] for call in made] == ["ok [] one\n", "ok [] one ok two\n"]
    assert [(state_of(lab, call), call["requests"]) for call in made] == [("one ok", 1), ("one ok two ok", 1)]
    assert lab.json("replay", "latest")["exchanges"] == 2
    assert lab.json("verify", lab.json("publish", "latest")["bundle"])["ok"]
    assert left(lab) == []


@pytest.mark.long
def test_it_finishes_its_writes_with_no_supervisor(lab):
    source = "urllib.request.urlopen('http://127.0.0.1:8000/' + sys.stdin.read()); print(ask('hello'))"
    with holding(lab, hold=1) as held:
        held.crash(actor=asking(source), environment=notes(lab), tasks=[task("a", "one")])
        held.release.set()
        (episode,) = lab.json("run", lab.study)["episodes"]
    assert (episode["status"], state_of(lab, episode["calls"][0])) == ("passed", "one ok")
    assert held.prompts == ["hello", "saving"]


def test_one_that_does_not_start_is_an_error_and_a_check_can_still_ask_one_that_did(lab):
    check = {"id": "c", "run": ["sh", "-c", f'[ "$({GET} http://notes:8000/b)" = "a b" ]'], "in": "container"}
    broken = {"services": {"notes": {"command": ["python3", "-c", "import missing"], "port": 8000}}}
    tasks = [task("asked", checks=[check], environment=notes(lab)), task("broken", environment=broken)]
    results = lab.run(actor=shell(f"{GET} http://notes:8000/a; echo ok"), tasks=tasks)
    assert outcomes(results) == {"asked": ("passed", None), "broken": ("error", "engine")}
    assert "No module named 'missing'" in next(e.detail for e in results.episodes if e.task == "broken")


def test_its_network_is_not_the_actors(lab):
    with Site({"/a": "for the service"}, ["hub.test"]) as site:
        fetch = f"{GET} http://hub.test/a > index.html; exec python3 -m http.server 8000"
        service = {"command": ["sh", "-c", fetch], "port": 8000, "network": ["hub.test"]}
        tries = "; ".join(
            f"http_proxy=http://127.0.0.1:{port} {GET} http://hub.test/a" for port in (8788, 8789)
        )
        lab.write(
            actor=shell(f"{tries}; echo ok; {GET} http://web:8000/"),
            environment={"services": {"web": service}, "network": []},
        )
        lab.env = site.env
        results = lab.json("run", lab.study)
    assert results["episodes"][0]["calls"][0]["response"] == "ok\nfor the service"
    assert len(site.asked) == 1
    assert lab.json("replay", "latest")["ok"]


@pytest.mark.long
@pytest.mark.parametrize("cli", [CODEX, CLAUDE], ids=lambda cli: cli["cli"])
def test_a_tasks_own_mcp_server_reaches_the_model_in_that_task_alone(lab, upstream, cli):
    # Codex names the server, and leaves its tools for the model to search.
    upstream.answer = lambda request: says(request, "ok" if b"fruit" in request.raw else "absent")
    served = task("served", environment=notes(lab, MCP), mcp={"fruit": {"url": "http://notes:8000/mcp"}})
    results = lab.run(
        actor=cli, providers=upstream.providers, environment={"network": []}, tasks=[served, task("bare")]
    )
    assert outcomes(results) == {"served": ("passed", None), "bare": ("failed", None)}
    assert [warning for call in calls(results) for warning in call.warnings if "download" in warning] == []


def test_a_request_that_a_service_never_got_answered_is_no_score(lab, upstream):
    upstream.answer = lambda request: fails(400) if b"saving" in request.raw else says(request, "ok")
    results = lab.run(actor=asking(), providers=upstream.providers, environment=notes(lab))
    assert outcomes(results) == {"t": ("error", "provider")}
    assert "a tool got no answer from m" in results.episodes[0].detail
