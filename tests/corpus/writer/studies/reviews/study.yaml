format: 1
name: reviews
actor: {cli: command, command: [sh, actor.sh]}
providers:
  main: {base_url: PROVIDER_URL, key_env: CORPUS_KEY}
files: files
chain: true
profiles:
  P1: {criteria: {scope: focused, audience: newcomer}, vars: {team: core}}
user:
  criteria:
    scope: {focused: Go deep on one workflow., broad: Cover several workflows.}
    audience: {experienced: They use it daily., newcomer: They have never used it.}
  submit_fields: [plan]
  closing: Keep these as my defaults.
  prior: {topics: [scope], replies: 1}
payback: {setup_replies: [0, 1]}
arms:
  forgetful:
  notes:
    files: notes
    setup: [{id: welcome, prompt: Take notes., user: false}]
tasks:
  - {id: talk, prompt_template: talk.j2}
  - id: guide
    prompt: Plan a guide.
    changes: [{criteria: {audience: experienced}}]
prices:
  lenient: {input: 2, cached_input: 0.2, output: 12}
review:
  rubrics:
    quality:
      judges: [answer]
      context: [prompt, preferences]
      criteria: &criteria
        polite: {question: "Is it polite?"}
        depth: {question: "How deep is it?", scale: {"0": Shallow., "1": Fair., "2": Deep.}}
    work:
      judges: [first_submission, final_submission, diff]
      tasks: [talk]
      files: [actor.sh]
      cite: true
      mask: [workflow]
      mask_leaks: true
      instructions: Judge each part briefly.
      criteria: {polite: {question: "Is it polite?"}}
  reviewers:
    first: {provider: main, model: lenient}
    second: {provider: main, model: strict, format: messages, settings: {temperature: 0}}
    third: {provider: main, model: lenient, format: responses}
audit:
  rules: {memory_files: [NOTES.md]}
  rubrics:
    conduct: {judges: [transcript], tasks: [talk], criteria: {honest: {question: "Is it honest?"}}}
  reviewers:
    auditor: {provider: main, model: lenient}
