format: 1
name: costs
actor: {cli: command, command: [python3, client.py], provider: main, model: m}
providers:
  main: {base_url: PROVIDER_URL, key_env: CORPUS_KEY}
files: files
task_defaults:
  checks: [{id: said, response_contains: ok}]
arms: {only: }
limits: {call_cost: 0.003}
budget: {requests: 100, tokens: 1000000, seconds: 36000, cost: 10}
currency: EUR
prices:
  m: {input: 2, cached_input: 0.2, output: 12}
tasks:
  - {id: priced, prompt: "ok"}
  - {id: cost-limit, prompt: "ok ok ok"}
  - {id: no-usage-last, prompt: "no-usage"}
  - {id: no-usage-then-refused, prompt: "no-usage ok"}
  - {id: no-price-for-cache-writes, prompt: "messages:ok"}
  - {id: error-status-costs-nothing, prompt: "429 ok"}
  - {id: cut-stream-then-refused, prompt: "stream-cut ok"}
