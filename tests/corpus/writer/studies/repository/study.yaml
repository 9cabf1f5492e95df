format: 1
name: repository
actor: {cli: command, command: [bash]}
files: {git: ../clone}
arms:
  with:
  without: {remove: [AGENTS.md]}
tasks:
  - {id: listed, prompt: git ls-files, checks: [{id: has-guide, response_contains: AGENTS.md}]}
