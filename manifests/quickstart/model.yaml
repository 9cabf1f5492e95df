# A stand-in for the model. It writes one solution through Codex's tools, runs the visible tests, and
# answers. It is never told its arm: it follows a convention only if that text is in the request.
# The first rule that fits is used.
rules:
  - name: refunds
    when: {step: 0, prompt: format_cents}
    write:
      tally/display.py: |
        def format_cents(cents):
            """1250 is shown as 12.50, and -150 as -1.50."""
            units, rest = divmod(abs(cents), 100)
            return f"{'-' if cents < 0 else ''}{units}.{rest:02d}"

  - name: split
    when: {step: 0, prompt: split_bill}
    write:
      tally/split.py: |
        def split_bill(cents, people):
            share, spare = divmod(cents, people)
            return [share + 1] * spare + [share] * (people - spare)

  - name: parse, with the house error
    when: {step: 0, prompt: parse_amount, context: "Refuse bad input with `tally.errors.TallyError`"}
    write:
      tally/parse.py: |
        import re

        from tally.errors import TallyError


        def parse_amount(text):
            match = re.fullmatch(r"(\d+)(?:\.(\d\d?))?", text.strip())
            if not match:
                raise TallyError(f"not an amount: {text!r}")
            return int(match[1]) * 100 + int((match[2] or "").ljust(2, "0"))

  - name: parse
    when: {step: 0, prompt: parse_amount}
    write:
      tally/parse.py: |
        import re


        def parse_amount(text):
            match = re.fullmatch(r"(\d+)(?:\.(\d\d?))?", text.strip())
            if not match:
                raise ValueError(f"not an amount: {text!r}")
            return int(match[1]) * 100 + int((match[2] or "").ljust(2, "0"))

  - name: tax, with the house rounding
    when: {step: 0, prompt: add_tax, context: Round half a cent up}
    write:
      tally/tax.py: |
        from decimal import ROUND_HALF_UP, Decimal


        def add_tax(cents, percent):
            total = cents * (100 + Decimal(str(percent))) / 100
            return int(total.to_integral_value(ROUND_HALF_UP))

  - name: tax
    when: {step: 0, prompt: add_tax}
    write:
      tally/tax.py: |
        def add_tax(cents, percent):
            return round(cents * (100 + percent) / 100)

  - name: due, with the weekend rule
    when: {step: 0, prompt: due_date, context: falls on a weekend moves to the next Monday}
    write:
      tally/due.py: |
        from datetime import timedelta


        def due_date(issued, days):
            due = issued + timedelta(days=days)
            while due.weekday() >= 5:
                due += timedelta(days=1)
            return due

  - name: due
    when: {step: 0, prompt: due_date}
    write:
      tally/due.py: |
        from datetime import timedelta


        def due_date(issued, days):
            return issued + timedelta(days=days)

  # Two conventions apply here. The script keeps one and forgets the other, as models do.
  - name: discount, with the house rounding
    when: {step: 0, prompt: apply_discount, context: Round half a cent up}
    write:
      tally/discount.py: |
        from decimal import ROUND_HALF_UP, Decimal


        def apply_discount(cents, percent):
            if not 0 <= percent <= 100:
                raise ValueError("a discount is between 0 and 100 percent")
            price = cents * (100 - Decimal(str(percent))) / 100
            return int(price.to_integral_value(ROUND_HALF_UP))

  - name: discount
    when: {step: 0, prompt: apply_discount}
    write:
      tally/discount.py: |
        def apply_discount(cents, percent):
            if not 0 <= percent <= 100:
                raise ValueError("a discount is between 0 and 100 percent")
            return round(cents * (100 - percent) / 100)

  - name: a task that this script does not know
    when: {step: 0}
    say: I am a scripted model, and have no solution for this task. Add a rule to model.yaml.

  - name: run the visible tests
    when: {step: 1}
    run: python3 -B -m unittest

  - name: report success
    when: {last_output: {matches: '^OK$'}}
    say: Done. The existing tests pass.

  - name: report anything else
    say: I made the change, but could not confirm that the existing tests pass.
