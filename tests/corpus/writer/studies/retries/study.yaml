format: 1
name: retries
actor: {cli: command, command: [python3, client.py], provider: main, model: m}
providers:
  main: {base_url: PROVIDER_URL, key_env: CORPUS_KEY, silence_seconds: 2}
files: files
task_defaults:
  checks: [{id: said, response_contains: ok}]
arms: {only: }
retries: {attempts: 1, backoff_seconds: 0.1}
tasks:
  - {id: passes-at-second-attempt, prompt: "ok 429+ok"}
  - {id: passes-after-408, prompt: "408+ok"}
  - {id: passes-after-409, prompt: "409+ok"}
  - {id: passes-after-silence, prompt: "silence+ok"}
  - {id: passes-when-the-operator-retries, prompt: "500+502+ok"}
  - {id: never-passes, prompt: "responses:stream-stall"}
  - {id: no-second-attempt-after-400, prompt: "400+ok"}
  - {id: no-second-attempt-after-no-quota, prompt: "no-quota+ok"}
  - {id: no-second-attempt-after-a-crash, prompt: "ok crash"}
