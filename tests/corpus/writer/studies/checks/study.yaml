# The actor is a shell, so each prompt and each correction is a script.
format: 1
name: checks
actor: {cli: command, command: [bash]}
arms: {only: }
schedule: {concurrency: 3}
limits: {call_seconds: 10, memory_mb: 64, output_mb: 1, workspace_files: 20, replies: 1}
x-checks: &every-check
  - {id: file, file: made.txt}
  - {id: contains, file: out.txt, contains: good}
  - {id: lacks, file: out.txt, lacks: bad}
  - {id: response, response_contains: done}
  - {id: run, run: [sh, check.sh], files: hidden}
  - {id: score, run: [sh, -c, "cat score.txt; test -f made.txt"], score: true}
task_defaults:
  checks: [{id: said, response_contains: ok}]
tasks:
  - id: all-hold
    prompt: touch made.txt; echo good > out.txt; printf '0.1\n0.75\n' > score.txt; echo done
    checks: *every-check
  - id: none-holds
    prompt: "echo bad > out.txt; echo 'score: 0.25' > score.txt; echo 'exit 0' > check.sh; echo Done"
    checks: *every-check
  - {id: only-a-link, prompt: ln -s /etc/passwd made.txt, checks: *every-check}
  - id: corrected
    prompt: echo first
    checks: [{id: wrote, file: out.txt, correction: touch out.txt}, {id: runs, run: ["true"]}]
  - id: never-corrected
    prompt: echo first
    checks:
      - {id: wrote, file: out.txt, correction: echo second}
      - {id: said, response_contains: ok, correction: echo third}
  - id: unlabelled-number
    prompt: echo ok
    checks: [{id: bare, run: [echo, "3"]}, {id: labelled, run: [echo, "Score = -1.5e1"]}]
  - {id: check-hangs, prompt: echo ok, checks: [{id: hangs, run: [sleep, "60"], seconds: 1}]}
  - {id: check-out-of-memory, prompt: echo ok, checks: [{id: grows, run: [tail, /dev/zero]}]}
  - {id: check-cannot-start, prompt: echo ok, checks: [{id: absent, run: [no-such-program]}]}
  - {id: check-exits-127, prompt: echo ok, checks: [{id: absent, run: [sh, -c, no-such-program]}]}
  - {id: check-removed, prompt: rm test.sh, files: program, checks: [{id: removed, run: [./test.sh]}]}
  - {id: answered, prompt: echo ok, judged_by: review}
  - {id: failed-before-review, prompt: echo no, judged_by: review}
  - {id: timeout, prompt: echo ok; sleep 60}
  - {id: out-of-memory, prompt: exec tail /dev/zero}
  - {id: child-out-of-memory, prompt: tail /dev/zero; echo ok}
  - {id: actor-exit, prompt: echo ok; exit 3}
  - {id: too-much-output, prompt: yes "$(printf %0999d 0)"}
  - {id: too-many-files, prompt: "touch {1..30}; echo ok"}
  - {id: actor-cannot-start, prompt: echo ok, environment: {env: {PATH: /nowhere}}}
  - id: relaxed
    prompt: touch /etc/made && echo ok
    environment: {root: true, writable_root: true}
    checks: [{id: root, run: [test, -w, /etc]}]
  - id: prepared
    prompt: cat vendor/library
    environment: {prepare: [sh, -c, "mkdir vendor; echo ok | tee vendor/library"], dependencies: [vendor]}
    checks: [{id: shared, file: vendor/library, contains: ok}]
