format: 1
name: budget
actor: {cli: command, command: [python3, client.py], provider: main, model: m}
providers:
  main: {base_url: PROVIDER_URL, key_env: CORPUS_KEY}
files: files
task_defaults:
  checks: [{id: said, response_contains: ok}]
arms: {only: }
chain: true
budget: {requests: 3}
tasks:
  - {id: fits, prompt: "ok"}
  - {id: cut-short, prompt: "ok ok ok"}
  - {id: never-starts, prompt: "ok"}
