format: 1
name: crashes
actor: {cli: command, command: [python3, client.py], provider: main, model: m}
providers:
  main: {base_url: PROVIDER_URL, key_env: CORPUS_KEY}
files: files
task_defaults:
  checks: [{id: said, response_contains: ok}]
arms: {only: }
chain: true
tasks:
  - {id: claimed-but-not-started, prompt: "ok"}
  - {id: supervisor-killed, prompt: "hold"}
  - {id: gateway-killed, prompt: "ok hold"}
  - {id: container-killed, prompt: "hold"}
  - {id: undisturbed, prompt: "ok"}
  - {id: scratch-folder-lost, prompt: "hold"}
