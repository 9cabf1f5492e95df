format: 1
name: memory
actor: {cli: memory-agent, model: m, provider: main}
providers:
  main: {script: model.yaml}
arms:
  defaults:
  archive: {actor: {settings: {memory: archive, format: messages}}}
  writes: {actor: {settings: {memory: pager-write}}}
tasks:
  - id: opening-time
    prompt: When does the shop open?
    files: question
    checks: [{id: said, response_contains: seven}]
    arms:
      writes:
        setup: [{id: intake, prompt: Write down what may be needed., files: intake}]
