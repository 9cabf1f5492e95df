format: 1
name: memory-tools
question: Does a memory tool help a model to answer questions about earlier conversations?

# The reader hands each session to the arm's tool. For a question it searches the tool, and asks the model.
actor:
  cli: command
  command: [python3, reader.py]
  provider: main
  model: gpt-5-mini
  other_models: [text-embedding-3-small]
  env: {MODEL: gpt-5-mini}
providers:
  # The model is scripted, so this rehearses the study and says nothing about the tools.
  # For a live study, export OPENAI_API_KEY and replace the last line of this block with:
  # main: {base_url: "https://api.openai.com/v1", key_env: OPENAI_API_KEY}
  main: {script: model.yaml}
files: reader

arms:
  no-memory: {history: none}
  whole-history: {history: prompt}

  # To add your own tool, copy this arm. It needs an MCP server at :8000/mcp that keeps its data in
  # $SEALRUN_STATE. Each option names a tool and its arguments, in which $text and $session are filled in.
  mem0:
    actor: {args: [--write, 'remember {"text": "$text"}', --search, 'recall {"query": "$text"}']}
    environment:
      services:
        memory:
          dockerfile: tools/mem0/Dockerfile
          port: 8000
          env: {MODEL: gpt-5-mini, EMBEDDER: text-embedding-3-small, DIMENSIONS: "1536"}
          # These hold random ids and the time of day.
          unrepeatable: ["*.db", "*.sqlite"]
          # It keeps each session here as it came, whatever it made of it.
          logs: [history.db]

  basic-memory:
    actor:
      args:
        - --write
        - 'write_note {"title": "Session $session", "directory": "sessions", "content": "$text"}'
        - --search
        - 'search_notes {"query": "$text"}'
        # A search lists notes, and each must then be read.
        - --read
        - 'permalink: (\S+)'
        - 'read_note {"identifier": "$id"}'
        - --failure
        - Search Failed
    environment:
      services:
        memory:
          dockerfile: tools/basic-memory/Dockerfile
          port: 8000
          unrepeatable: [".basic-memory/*"]
          logs: ["*.log"]

# Each question names its history, a folder with a file for each session.
tasks: tasks.jsonl

limitations:
  - The questions are few and easy, and were written to try the study out.
schedule: {seed: 1, concurrency: 2}
retries: {attempts: 2, backoff_seconds: 5}
