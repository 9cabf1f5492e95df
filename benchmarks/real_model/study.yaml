format: 1
name: real-model
question: Does mem0 help SmolLM2-360M to answer questions about earlier conversations?

actor:
  cli: command
  command: [python3, reader.py, --settings, '{"temperature": 0, "max_tokens": 40, "cache_prompt": false}']
  provider: local
  model: SmolLM2-360M-Instruct
  other_models: [all-MiniLM-L6-v2]
  other_providers: {all-MiniLM-L6-v2: embedder}
  env: {MODEL: SmolLM2-360M-Instruct}
providers:
  local: {base_url: "http://127.0.0.1:18431/v1"}
  embedder: {base_url: "http://127.0.0.1:18432/v1"}
files: reader

arms:
  no-memory: {history: none}
  whole-history: {history: prompt}
  mem0:
    actor: {args: [--write, 'remember {"text": "$text"}', --search, 'recall {"query": "$text"}']}
    environment:
      services:
        memory:
          dockerfile: tools/mem0/Dockerfile
          port: 8000
          env: {MODEL: SmolLM2-360M-Instruct, EMBEDDER: all-MiniLM-L6-v2, DIMENSIONS: "384", EXTRACT: "no", TOP_K: "3"}
          unrepeatable: ["*.db", "*.sqlite"]
          logs: [history.db]
tasks: tasks.jsonl

analysis:
  primary: passed
  decision: {arm: mem0, min_gain: 0}
  notes: An answer passes if it names the right value, and none of the five others that the fact can have.
limitations:
  - The model has 360 million parameters, at 8 bits each. It says little about the models that people use.
  - >-
    mem0 stores each line as it is. Its extraction of facts is off, since that prompt alone is about as long as
    this model's context.
  - The histories are short, and are drawn from twelve sentence patterns that a model wrote.
schedule: {seed: 1, concurrency: 2}
retries: {attempts: 2, backoff_seconds: 5}
