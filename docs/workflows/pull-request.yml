# Compares a pull request's AGENTS.md with the base branch's. Copy it into .github/workflows.
name: AGENTS.md

# This event runs the base branch's copy of this file. Of the pull request, one file is read, as data.
on:
  pull_request_target:
    paths: [AGENTS.md]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: agents-md-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  FILE: AGENTS.md

jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    # Give this environment the key and a required reviewer, so that a stranger cannot spend on it.
    environment: studies
    steps:
      # The tasks come from the base branch's history.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install "$PACKAGE"
        env:
          PACKAGE: ${{ vars.SEALRUN_PACKAGE }}
      - name: Compare
        run: |
          git fetch origin "$PROPOSED"
          git show "$PROPOSED:$FILE" > "$FILE"
          sealrun eval "$FILE" --against HEAD --tasks 20 --max-tokens 50000000 --key-env OPENAI_API_KEY \
            --yes --fail-if-worse --summary "$RUNNER_TEMP/verdict.md"
        env:
          PROPOSED: ${{ github.event.pull_request.head.sha }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - name: Show the verdict, in the summary and in one comment
        if: ${{ !cancelled() }}
        shell: python
        run: |
          import itertools, json, os, pathlib, urllib.request

          env, mark = os.environ, "<!-- sealrun -->\n"
          verdict = pathlib.Path(env["RUNNER_TEMP"], "verdict.md")
          text = verdict.read_text() if verdict.exists() else "There is no verdict. The job's log says why."
          pathlib.Path(env["GITHUB_STEP_SUMMARY"]).write_text(text)

          def call(method, path, body=None):
              url = f"{env['GITHUB_API_URL']}/repos/{env['GITHUB_REPOSITORY']}/issues/{path}"
              headers = {"Authorization": f"Bearer {env['TOKEN']}", "Content-Type": "application/json"}
              request = urllib.request.Request(url, body and json.dumps(body).encode(), headers, method=method)
              return json.load(urllib.request.urlopen(request))

          pages = (call("GET", f"{env['NUMBER']}/comments?per_page=100&page={n}") for n in itertools.count(1))
          comments = itertools.chain.from_iterable(itertools.takewhile(bool, pages))
          ours = [c["id"] for c in comments if c["user"]["type"] == "Bot" and c["body"].startswith(mark)]
          # A comment holds 65,536 characters.
          body = {"body": f"{mark}For {env['PROPOSED']}:\n\n{text[:60000]}"}
          call("PATCH", f"comments/{ours[0]}", body) if ours else call("POST", f"{env['NUMBER']}/comments", body)
        env:
          TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          PROPOSED: ${{ github.event.pull_request.head.sha }}
