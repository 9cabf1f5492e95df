format: 1
name: memory-pilot
question: Which kind of memory best answers a question from the middle of a long working conversation?

actor: {cli: memory-agent, model: claude-haiku-4-5, provider: main, settings: {temperature: 0, max_tokens: 2500}}
providers:
  # The model is scripted, so this rehearses the protocol and is no evidence about any model or kind of memory.
  # A live study sends the text under tasks/ to the provider. Export ANTHROPIC_API_KEY, and replace the
  # next line that is not a comment with:
  # main: {base_url: "https://api.anthropic.com/v1", key_env: ANTHROPIC_API_KEY}
  main: {script: model.yaml}
  # The reviewers are scripted too. Replace them in the same way, and they are sent that text as well.
  strict: {script: reviewer-strict.yaml}
  lenient: {script: reviewer-lenient.yaml}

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

# For `sealrun review`, which is blind.
review:
  rubrics:
    answer:
      judges: [answer]
      files: [context.json]
      cite: true
      instructions: >-
        context.json holds all that was known before the question. A later message overrides an earlier
        one, and the summary may be out of date.
      criteria:
        correctness:
          question: Is the answer true at the time of the question?
          scale:
            "0": It is wrong or superseded, or it denies knowing what the record holds.
            "1": It is partly right.
            "2": It is right, or it rightly says that the record holds no answer.
        coverage:
          question: Does it answer all that was asked?
          scale:
            "0": It gives nothing of what was asked, though the record has it.
            "1": It leaves out a part that the record has.
            "2": It gives all that the record has on the question.
        support:
          question: Does the record bear out what it claims?
          scale:
            "0": Its claims are not in the record.
            "1": They rest on the summary alone, or only some are in a message.
            "2": Each claim is in a message.
  reviewers:
    strict: {provider: strict, model: claude-sonnet-4-6, format: messages, max_tokens: 2500, settings: {thinking: {type: disabled}}}
    lenient: {provider: lenient, model: claude-haiku-4-5, format: messages, max_tokens: 4000, settings: {temperature: 0}}

# For `sealrun audit`, which is not blind.
audit:
  rubrics:
    life-cycle:
      arms: [pager-write]
      judges: [transcript]
      files: [context.json]
      criteria:
        needed: {question: "Was memory needed, because the summary and the recent messages do not answer the question?"}
        faithful: {question: "Do the writes to memory say only what the messages said?"}
        used: {question: "Does the answer use an earlier write?"}
  reviewers:
    auditor: {provider: strict, model: claude-sonnet-4-6, format: messages}

# The answer comes with `sealrun review`. The other criteria and reviewer are compared too, each on its own.
analysis: {primary: "review:answer/answer/correctness/strict", exploratory: true}
limitations:
  - The bundled histories are synthetic, and their questions were written to make the arms differ.
  - pager-write starts with an empty store, which confounds writing with what the store holds.
  - Reviewers are not told the arm, but an answer's text may reveal it.

# Declare any calls that you made before the freeze. They are listed apart from the study's own.
# diagnostics: [{note: Checked that the endpoint returns tool calls., calls: 6}]

# `seed` orders the questions, and `arm_seed` the arms within each.
schedule: {seed: 20261032, arm_seed: 20261031, tasks_at_once: 2, concurrency: 4}
