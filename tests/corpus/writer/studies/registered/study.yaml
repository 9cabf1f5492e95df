format: 1
name: registered
actor: {cli: command, command: [python3, client.py], provider: main, model: m}
providers:
  main: {base_url: PROVIDER_URL, key_env: CORPUS_KEY}
files: files
task_defaults:
  checks: [{id: said, response_contains: ok}]
question: Does the guide help?
arms:
  plain:
  guided: {files: guide}
analysis: {primary: passed, decision: {min_gain: 0.05}}
prior_exposure: [The tasks were written for this corpus.]
limitations: [The provider is a script.]
prices:
  m: {input: 2, cached_input: 0.2, output: 12}
tasks:
  - {id: first, prompt: "ok"}
  - {id: second, prompt: "responses:ok", checks: [{id: guided, file: AGENTS.md}]}
