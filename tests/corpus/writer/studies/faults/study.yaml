format: 1
name: faults
actor: {cli: command, command: [python3, client.py], provider: main, model: m}
providers:
  main: {base_url: PROVIDER_URL, key_env: CORPUS_KEY}
files: files
task_defaults:
  checks: [{id: said, response_contains: ok}]
arms: {only: }
schedule: {concurrency: 3}
limits: {call_seconds: 10, call_requests: 7, call_tokens: 5000}
prices:
  m: {input: 2, cached_input: 0.2, cache_write_input: 2.5, output: 12}
tasks:
  # Answers.
  - {id: answered, prompt: "ok responses:ok messages:ok"}
  - {id: streamed, prompt: "stream-ok responses:stream-ok messages:stream-ok"}
  - {id: truncated, prompt: "truncated"}
  - {id: no-usage, prompt: "no-usage ok"}
  # Faults that may pass.
  - {id: rate-limit, prompt: "429"}
  - {id: server-error, prompt: "ok 500"}
  - {id: overloaded, prompt: "messages:529"}
  - {id: proxy-page, prompt: "502"}
  - {id: page-under-200, prompt: "not-json"}
  - {id: redirect, prompt: "307"}
  - {id: dropped, prompt: "dropped"}
  - {id: fault-then-exit-0, prompt: "500 carry-on"}
  - {id: fault-then-deadline, prompt: "500 sleep"}
  - {id: got-past-faults, prompt: "429 messages:529 dropped stream-cut ok"}
  - {id: got-past-then-crashed, prompt: "500 ok crash"}
  # Keys and accounts.
  - {id: key-refused, prompt: "401"}
  - {id: no-permission, prompt: "messages:403"}
  - {id: no-credits, prompt: "402"}
  - {id: no-quota, prompt: "no-quota"}
  - {id: no-balance, prompt: "no-balance"}
  - {id: low-credit, prompt: "messages:low-credit"}
  - {id: own-limit, prompt: "messages:own-limit"}
  - {id: monthly-cap, prompt: "messages:monthly-cap"}
  # Policy stops.
  - {id: policy-stop, prompt: "responses:ok responses:policy"}
  - {id: moderated, prompt: "moderated"}
  - {id: flagged-prompt, prompt: "flagged"}
  # The request's own fault.
  - {id: first-request-400, prompt: "400"}
  - {id: later-request-400, prompt: "ok 400"}
  - {id: unknown-model, prompt: "404"}
  - {id: context-length, prompt: "ok context"}
  - {id: prompt-too-long, prompt: "messages:too-long"}
  - {id: context-length-then-exit-0, prompt: "context carry-on"}
  # Streams.
  - {id: error-in-chat-stream, prompt: "stream-rate-limit"}
  - {id: error-in-responses-stream, prompt: "responses:stream-rate-limit"}
  - {id: error-in-messages-stream, prompt: "messages:stream-overloaded"}
  - {id: no-quota-in-stream, prompt: "responses:stream-no-quota"}
  - {id: context-length-in-stream, prompt: "responses:stream-context"}
  - {id: policy-stop-in-stream, prompt: "responses:stream-policy"}
  - {id: cut-responses-stream, prompt: "responses:stream-cut"}
  - {id: cut-messages-stream, prompt: "messages:stream-cut"}
  - {id: stream-without-end, prompt: "stream-no-end"}
  # Waiting until the deadline.
  - {id: silence, prompt: "silence"}
  - {id: stall, prompt: "responses:stream-stall"}
  - {id: stall-with-pings, prompt: "messages:stream-pings"}
  - {id: stall-with-comments, prompt: "stream-pings"}
  - {id: actor-sleeps, prompt: "ok sleep"}
  - {id: actor-hangs-up, prompt: "hang-up"}
  # The gateway's refusals.
  - {id: refused-and-went-on, prompt: "bad-path bad-json other-model web-search ok"}
  - {id: refused-and-gave-up, prompt: "other-model"}
  - {id: refused-size, prompt: "too-large"}
  - {id: refused-tokens, prompt: "ok ok ok ok ok ok"}
  - {id: refused-requests, prompt: "500 500 500 500 500 500 ok ok"}
  - {id: refused-after-cuts, prompt: "stream-cut stream-cut stream-cut stream-cut stream-cut ok"}
