format: 1
name: open
actor: {cli: command, command: [python3, client.py], provider: main, model: m}
providers:
  main: {base_url: PROVIDER_URL, key_env: CORPUS_KEY}
files: files
task_defaults:
  checks: [{id: said, response_contains: ok}]
arms: {only: }
chain: true
tasks:
  - {id: passed, prompt: "ok"}
  - {id: errored, prompt: "500"}
  - {id: in-flight, prompt: "hold"}
  - {id: not-begun, prompt: "ok"}
