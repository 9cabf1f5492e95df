format: 1
name: agents
providers:
  main: {script: model.yaml}
files: files
arms:
  codex: {actor: {cli: codex, version: 0.162.0, model: gpt-5.5, provider: main}}
  claude: {actor: {cli: claude-code, version: 2.1.358, model: claude-sonnet-4-6, provider: main}}
prices:
  gpt-5.5: {input: 5, cached_input: 0.5, output: 30}
  claude-sonnet-4-6: {input: 3, cached_input: 0.3, cache_write_input: 3.75, output: 15}
tasks:
  - id: corrected
    prompt: Look around.
    checks: [{id: wrote, file: out.txt, contains: ok, correction: Write the file.}]
  - {id: rate-limit, prompt: Meet a rate limit., checks: [{id: said, response_contains: ok}]}
  - {id: context-length, prompt: Fill the context., checks: [{id: said, response_contains: ok}]}
audit:
  rules: {memory_files: [AGENTS.md], hidden_files: ["answers/*"]}
