rules:
  - when: {step: 0}
    tool: {name: Bash, arguments: {command: sleep 300, run_in_background: true}}
  - say: ok
