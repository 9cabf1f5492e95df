format: 1
name: memory-pilot
question: Which kind of memory best answers a question from the middle of a long working conversation?

actor: {cli: memory-agent, model: claude-haiku-4-5, provider: main, settings: {temperature: 0, max_tokens: 2500}}
providers:
  # The model is scripted, so this rehearses the protocol and is no evidence about any model or kind of memory.
  # A live study sends the text under tasks/ to the provider. Export ANTHROPIC_API_KEY, and replace the
  # last line of this block with:
  # main: {base_url: "https://api.anthropic.com/v1", key_env: ANTHROPIC_API_KEY}
  main: {script: model.yaml}

# Every arm gets the latest summary and the recent messages. An arm's settings merge with those above.
arms:
  # Gets nothing more.
  summary: {actor: {settings: {memory: summary}}}
  # May search the archive by keyword, and open its pages.
  archive: {actor: {settings: {memory: archive}}}
  # Gets the pages that the pager chose for the question.
  pager: {actor: {settings: {memory: pager}}}
  # Gets those, and may search and open the rest.
  pager-read: {actor: {settings: {memory: pager-read}}}
  # Starts with an empty store, and keeps what it writes while it reads the earlier messages.
  pager-write: {actor: {settings: {memory: pager-write}}}
  # Starts with the whole archive. Switch it on to tell the effect of writing from that of the empty start.
  # Import the tasks again with `--intake-arm pager-write --intake-arm pager-write-full`, or it has no intake.
  # pager-write-full: {actor: {settings: {memory: pager-write, start: archive}}}

# Written by `sealrun import history`.
tasks: tasks

# Declare any calls that you made before the freeze. They are listed apart from the study's own.
# diagnostics: [{note: Checked that the endpoint returns tool calls., calls: 6}]

# `seed` orders the questions, and `arm_seed` the arms within each.
schedule: {seed: 20261032, arm_seed: 20261031, tasks_at_once: 2, concurrency: 4}
