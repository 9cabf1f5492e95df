format: 1
name: shards
actor: {cli: command, command: [python3, client.py], provider: main, model: m}
providers:
  main: {base_url: PROVIDER_URL, key_env: CORPUS_KEY}
files: files
task_defaults:
  checks: [{id: said, response_contains: ok}]
arms: {only: }
tasks:
  - {id: first, prompt: "ok"}
  - {id: second, prompt: "responses:ok"}
