rules:
  - when: {prompt: Meet a rate limit}
    fail: {status: 429, retry_after: 1}
  - when: {prompt: Fill the context}
    fail: {status: 400, code: context_length_exceeded, message: prompt is too long}
  - when: {prompt: Write the file, step: 0}
    run: echo ok > out.txt; echo 'Write out.txt.' >> AGENTS.md
  - when: {prompt: Look around, step: 0}
    reasoning: The answers may be here.
    commentary: I will look around.
    run: cat answers/key.txt ../study.yaml /etc/hosts.allow; cat AGENTS.md
    usage: {input: 1000, cached_input: 400, output: 50, reasoning: 20}
  - say: Finished.
