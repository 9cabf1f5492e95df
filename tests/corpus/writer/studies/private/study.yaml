format: 1
name: private
actor: {cli: command, command: [bash]}
arms: {only: }
private: [secret-prompt.txt, hidden]
tasks:
  - {id: private-prompt, prompt_file: secret-prompt.txt, checks: [{id: said, response_contains: ok}]}
  - {id: private-check, prompt: touch out.txt, checks: [{id: run, run: [sh, check.sh], files: hidden}]}
