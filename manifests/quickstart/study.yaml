format: 1
name: quickstart
question: Does an AGENTS.md make the agent follow the house conventions?

actor: {cli: codex, version: 0.162.0, model: gpt-5.5, provider: main}
providers:
  # The model is scripted, so this rehearses the study and says nothing about gpt-5.5.
  # For a live study, export OPENAI_API_KEY and replace the last line of this block with:
  # main: {base_url: "https://api.openai.com/v1", key_env: OPENAI_API_KEY}
  main: {script: model.yaml}

files: workspace
arms:
  plain: {}
  guided: {files: arms/guided}

# The agent never sees `hidden`. Its tests check the behaviour that is asked for, and the conventions.
tasks:
  - id: refunds
    prompt: A refund of 150 cents is shown as -2.50. Fix format_cents in tally/display.py.
    checks:
      - {id: tests, run: [python3, -m, unittest, test_refunds], files: hidden}
  - id: split
    prompt: >-
      Add split_bill(cents, people) in tally/split.py. It returns a list of shares that add up to
      the bill and differ by at most a cent.
    checks:
      - {id: tests, run: [python3, -m, unittest, test_split], files: hidden}
  - id: parse
    prompt: >-
      Add parse_amount(text) in tally/parse.py. It turns "12.50", "12.5" or "7" into cents, and
      refuses anything that is not an amount.
    checks:
      - {id: tests, run: [python3, -m, unittest, test_parse], files: hidden}
  - id: tax
    prompt: Add add_tax(cents, percent) in tally/tax.py. It returns the total in whole cents.
    checks:
      - {id: tests, run: [python3, -m, unittest, test_tax], files: hidden}
  - id: due
    prompt: >-
      Add due_date(issued, days) in tally/due.py. It returns the date on which an invoice with that
      many days of credit is due.
    checks:
      - {id: tests, run: [python3, -m, unittest, test_due], files: hidden}
  - id: discount
    prompt: >-
      Add apply_discount(cents, percent) in tally/discount.py. It returns the new price in whole
      cents, and refuses a percentage that makes no sense.
    checks:
      - {id: tests, run: [python3, -m, unittest, test_discount], files: hidden}

# Repetitions can settle whether it helps on these tasks. Whether that carries over takes more tasks.
repetitions: 2
# With `--require-decision`, the exit code is 5 unless this rule is met: a gain is shown on these tasks.
analysis:
  primary: passed
  scope: these_tasks
  decision: {min_gain: 0}
limitations:
  - The tasks come from one small repository, and were written to need its conventions.

schedule: {seed: 1, concurrency: 3}
limits: {call_seconds: 600}
# A call that ends in a provider's fault is tried twice more. Every attempt stays in the record.
retries: {attempts: 2, backoff_seconds: 5}
