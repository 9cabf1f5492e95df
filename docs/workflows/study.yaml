# For pull-request.yml. Keep it in studies/agents-md, with the checks' own files in `hidden` beside it.
format: 1
name: agents-md
question: Does the proposed AGENTS.md do as well as the present one?

actor: {cli: codex, version: 0.162.0, model: gpt-5.5, provider: main}
providers:
  main: {base_url: "https://api.openai.com/v1", key_env: OPENAI_API_KEY}

files: {git: ../.., ref: HEAD}
arms:
  base: {}
  proposed: {files: proposed}   # the workflow writes this folder

tasks:
  - id: example
    prompt: Replace this with a task of your repository, and add more.
    checks:
      - {id: tests, run: [sh, check.sh], files: hidden}

analysis:
  decision: {max_loss: 0, by: estimate}
limits: {call_seconds: 600, call_tokens: 1000000}
budget: {tokens: 20000000}
