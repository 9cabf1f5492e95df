format: 1
name: lingering
actor: {cli: claude-code, version: 2.1.358, model: claude-sonnet-4-6, provider: main}
providers:
  main: {script: model.yaml}
arms: {only: }
chain: true
tasks:
  - {id: container-killed, prompt: Start a server., checks: [{id: said, response_contains: ok}]}
  - {id: lingered, prompt: Start a server., checks: [{id: said, response_contains: ok}]}
