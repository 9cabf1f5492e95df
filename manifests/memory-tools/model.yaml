# A stand-in for the model. The first rule that fits is used. Embeddings need no rule.
rules:
  - name: for mem0, keep the session as one memory
    when:
      context: You are a Memory Extractor
      prompt: {matches: '(?s)^## New Messages\n(?P<session>.*?)\s*^## Observation Date'}
    say: {memory: [{id: "0", text: "${session}"}]}

  - name: repeat all that was shown, so that a check passes if the answer was there
    when:
      prompt: {matches: '(?s)\A(?P<shown>.*)'}
    say: "${shown}"
