# Compares a pull request's AGENTS.md with the base branch's. Copy it into .github/workflows.
name: AGENTS.md

# This event runs the base branch's copy of this file. Of the pull request, one file is read, as data.
on:
  pull_request_target:
    paths: [AGENTS.md]

permissions:
  contents: read

concurrency:
  group: agents-md-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  STUDY: studies/agents-md
  MOST_CALLS: 40

jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # Give this environment the key and a required reviewer, so that a stranger cannot spend on it.
    environment: studies
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install "$PACKAGE"
        env:
          PACKAGE: ${{ vars.SEALRUN_PACKAGE }}
      - name: Take the proposed file
        run: |
          git fetch --depth 1 origin "$PROPOSED"
          mkdir -p "$STUDY/proposed"
          git show "$PROPOSED:AGENTS.md" > "$STUDY/proposed/AGENTS.md"
        env:
          PROPOSED: ${{ github.event.pull_request.head.sha }}
      - name: Keep to the cap
        run: |
          sealrun plan "$STUDY" --json > "$RUNNER_TEMP/plan.json"
          python -c 'import json, sys; calls = json.load(open(sys.argv[1]))["most_calls"]
          sys.exit(f"The study could make {calls} calls." if calls > int(sys.argv[2]) else 0)' \
            "$RUNNER_TEMP/plan.json" "$MOST_CALLS"
      - name: Run
        run: sealrun run "$STUDY"
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - name: Verify and report
        run: |
          sealrun verify latest
          sealrun report latest --format md -o - >> "$GITHUB_STEP_SUMMARY"
          sealrun show latest --require-decision
