format: 1
name: edges
actor: {cli: command, command: [sh, -c, 'eval "$(cat)"']}
arms: {only: }
profiles:
  P1: {criteria: {tone: dry}}
user:
  criteria: {tone: {dry: Keep it dry.}}
  prior: {topics: [tone]}
schedule: {concurrency: 1}
task_defaults: {user: false}
tasks:
  - id: long-response
    prompt: yes | head -c 1100000; echo ok
    checks: [{id: said, response_contains: ok}, {id: unsaid, response_contains: never}]
  - id: check-killed
    prompt: "true"
    checks: [{id: slow, run: [sh, -c, "echo checking; sleep 100"]}]
