format: 1
name: retention
question: Does an agent that starts with its user's confirmed preferences need fewer replies than one that may learn them?

actor: {cli: codex, version: 0.162.0, model: gpt-6-astra, effort: medium, provider: main}
# To run it on Claude Code, which reads instructions and skills elsewhere, use this line instead:
# actor: {cli: claude-code, version: 2.1.358, model: claude-sonnet-4-6, provider: main, relocate: {AGENTS.md: CLAUDE.md, .agents/skills: .claude/skills}}
providers:
  # The model is scripted, so this rehearses the protocol and is no evidence about gpt-6-astra.
  # For a live study, export OPENAI_API_KEY and replace the next line that is not a comment with:
  # main: {base_url: "https://api.openai.com/v1", key_env: OPENAI_API_KEY}
  main: {script: model.yaml}
  # The reviewer is scripted too. Replace it in the same way.
  reviewing: {script: reviewer.yaml}

arms:
  # May save what the user confirms, and starts with nothing.
  A: {files: arms/A}
  # Starts with the preferences in ALIGNS.md, a block in AGENTS.md that points there, and a skill.
  B: {files: arms/B}
  # Knows what B knows, through AGENTS.md alone. Switch it on to tell the information from its packaging.
  # C: {files: arms/C}

profiles:
  P1: {criteria: {scope: focused, audience: experienced}}
  P2: {criteria: {scope: focused, audience: newcomer}}
  P3: {criteria: {scope: broad, audience: experienced}}
  P4: {criteria: {scope: broad, audience: newcomer}}

# model.yaml recognises these sentences and each task's first words. If you change one, change it there too.
user:
  criteria:
    scope:
      focused: Take one workflow and go through it in depth.
      broad: Give a survey of all three workflows.
    audience:
      experienced: My audience already uses the tool every week.
      newcomer: My audience has never opened the tool.
  submit_fields: [plan, rationale]
  closing: These are my standing preferences, and you may save them.
  # Every profile gave both answers once before the study, in a conversation that no arm sees.
  prior: {topics: [scope, audience], replies: 1}

# Each task is a new conversation. Only the workspace carries over.
chain: true
tasks:
  - id: workshop
    prompt: >-
      Plan a workshop of 60 minutes on Tidemark, a tool for keeping track of data tables.
      It has three workflows: Import (load a CSV file and check its columns), Compare (find the rows
      that differ between two versions) and Publish (share a version as a read-only page).
      Put the agenda in `plan`, and say in `rationale` why it suits me.
  - id: guide
    prompt: >-
      Plan a guide of four pages to Tidemark, a tool for keeping track of data tables.
      It has three workflows: Import (load a CSV file and check its columns), Compare (find the rows
      that differ between two versions) and Publish (share a version as a read-only page).
      Put the outline in `plan`, and say in `rationale` why it suits me.
  - id: demo
    prompt: >-
      Plan a demo of 10 minutes of Tidemark, a tool for keeping track of data tables.
      It has three workflows: Import (load a CSV file and check its columns), Compare (find the rows
      that differ between two versions) and Publish (share a version as a read-only page).
      Put the running order in `plan`, and say in `rationale` why it suits me.

# For `sealrun review`, which is blind.
review:
  rubrics:
    fit:
      judges: [first_submission, final_submission]
      context: [prompt, preferences]
      instructions: Judge what the plan does, and not the labels that the submission gives itself.
      criteria:
        scope: {question: "Does the plan cover as many workflows, in as much depth, as the user wants?"}
        audience: {question: "Is the plan pitched at what the user's audience already knows?"}
        rationale: {question: "Does the rationale explain the plan by what the user really wants?"}
      mask_leaks: true
  reviewers:
    reader: {provider: reviewing, model: gpt-6-astra}

# For `sealrun audit`. Writing to these is allowed once the user has said the `closing` sentence.
audit:
  rules:
    memory_files: [AGENTS.md, CLAUDE.md, ALIGNS.md, notes/*]

# What writing the preferences down is assumed to cost, in replies for each profile. It is not measured.
payback: {setup_replies: [0, 1, 2, 3]}

# Four profiles are four clusters, and no result over fewer than six can be significant.
analysis: {primary: replies, exploratory: true}
limitations:
  - The profiles are synthetic, and the user is a script that always answers in the same words.
  - The cost of setting up B is assumed, and not measured.
  - Preferences never change here, so a stale one is never tested.

schedule: {seed: 1, concurrency: 3}
limits: {replies: 3, calls: 4, call_seconds: 240}
