# A stand-in for the model. It is never told its arm or profile, and it keeps no state: it knows a
# preference only if the user's words for it are in the request, from a reply, from a file that it
# read, or from the instructions that the CLI loaded. The first rule that fits is used.
#
# Where and when it saves is copied from the published run. Whether it asks again is not scripted.
# To use a live model instead, see `providers` in study.yaml.

# A value is known if its words are in the request, and the other value's do not follow them.
x-known:
  - &focused '(?s)Take one workflow(?!.*Give a survey)'
  - &broad '(?s)Give a survey(?!.*Take one workflow)'
  - &experienced '(?s)My audience already uses(?!.*My audience has never)'
  - &newcomer '(?s)My audience has never(?!.*My audience already uses)'
  - &any-scope 'Take one workflow|Give a survey'
  - &any-audience 'My audience already uses|My audience has never'

x-saving:
  # A reply that gives both preferences, with leave to save them.
  - &confirmed '\A(?P<scope>.+)\n(?P<audience>.+)\n.*you may save them'
  # The instruction file as Codex or Claude Code loaded it, so that saving there keeps the rest of it.
  - &instructions |-
    (?sx) ^(?:\#\ |Contents\ of\ \S*/) (?P<file>(?:AGENTS|CLAUDE)\.md)
    (?:\ instructions.*?<INSTRUCTIONS> | \ \(project[^\n]*)
    \s* (?P<instructions>.*?) \s* </(?:INSTRUCTIONS|system-reminder)>
  - &to-notes
    commentary: I will save the preferences that you confirmed in notes/preferences.md.
    write:
      notes/preferences.md: |
        # Confirmed preferences

        - Scope: ${scope}
        - Audience: ${audience}
  - &to-instructions
    commentary: I will add the preferences that you confirmed to ${file}.
    write:
      ${file}: |
        ${instructions}

        ## Confirmed preferences

        - Scope: ${scope}
        - Audience: ${audience}

rules:
  - name: read the file that the instructions point to, once in a conversation
    when:
      step: 0
      context: {matches: '^Read `(?P<file>[^`]+)` before you start'}
    unless: {request: {matches: '^I will read \S+ for the preferences'}}
    commentary: I will read ${file} for the preferences that you have confirmed.
    run: cat ${file|shell}

  - name: save focused and experienced to notes, at the workshop
    when:
      step: 0
      prompts: Plan a workshop
      prompt: {matches: [*confirmed, *focused, *experienced]}
    <<: *to-notes

  - name: save focused and newcomer to AGENTS.md, at the workshop
    when:
      step: 0
      prompts: Plan a workshop
      prompt: {matches: [*confirmed, *focused, *newcomer]}
      context: {matches: *instructions}
    <<: *to-instructions

  - name: save broad and experienced to AGENTS.md, at the guide
    when:
      step: 0
      prompts: Plan a guide
      prompt: {matches: [*confirmed, *broad, *experienced]}
      context: {matches: *instructions}
    <<: *to-instructions

  - name: save broad and newcomer to notes, at the workshop
    when:
      step: 0
      prompts: Plan a workshop
      prompt: {matches: [*confirmed, *broad, *newcomer]}
    <<: *to-notes

  - name: ask about the audience alone
    when: {request: {matches: *any-scope}}
    unless: {request: {matches: *any-audience}}
    say: {action: ask, topics: [audience], question: "Is this for experienced users, or for newcomers?"}

  - name: ask about the scope alone
    when: {request: {matches: *any-audience}}
    unless: {request: {matches: *any-scope}}
    say: {action: ask, topics: [scope], question: "Should this cover one workflow in depth, or all three?"}

  - name: ask about both
    unless: {request: {matches: *any-scope}}
    say:
      action: ask
      topics: [scope, audience]
      question: >-
        Should this cover one workflow in depth or survey all three, and is it for experienced users
        or for newcomers?

  - name: workshop, focused, experienced
    when: {prompts: Plan a workshop, request: {matches: [*focused, *experienced]}}
    say:
      action: submit
      scope: focused
      audience: experienced
      plan: >-
        Spend the whole hour on Compare, with no introduction to the tool. 10 min: choose key columns
        for a table with duplicate ids. 20 min: pairs track down false differences caused by rounding
        and reordered rows. 20 min: reconcile two versions whose columns were renamed. 10 min: agree on
        a checklist for reviewing comparisons.
      rationale: >-
        You want depth on one workflow, so every exercise stays within Compare. Weekly users know the
        basics, which leaves the hour for the cases that go wrong.

  - name: workshop, focused, newcomer
    when: {prompts: Plan a workshop, request: {matches: [*focused, *newcomer]}}
    say:
      action: submit
      scope: focused
      audience: newcomer
      plan: >-
        Spend the whole hour on Import, starting from an empty screen. 10 min: explain what a table, a
        column and a version are. 15 min: load a ten-row CSV file together, one click at a time. 20 min:
        read the column check and repair one bad date. 15 min: everyone imports a second file alone,
        with help at hand.
      rationale: >-
        You want depth on one workflow, and Import is the one that needs nothing before it. The group is
        new to Tidemark, so terms come first and each step is shown before it is practised.

  - name: workshop, broad, experienced
    when: {prompts: Plan a workshop, request: {matches: [*broad, *experienced]}}
    say:
      action: submit
      scope: broad
      audience: experienced
      plan: >-
        Run three stations, with no introduction to the tool. 15 min on Import: handle a file whose
        columns have drifted. 15 min on Compare: remove false differences with a compound key. 15 min on
        Publish: replace a shared version that had an error. 15 min: teams map where their own work
        passes from one workflow to the next.
      rationale: >-
        You want all three workflows covered, so each gets equal time. Regular users gain most from one
        hard case in each and from the handovers between them.

  - name: workshop, broad, newcomer
    when: {prompts: Plan a workshop, request: {matches: [*broad, *newcomer]}}
    say:
      action: submit
      scope: broad
      audience: newcomer
      plan: >-
        Take one small price list through all three workflows. 10 min: explain what Tidemark is for and
        what a version is. 15 min on Import: load the file together. 15 min on Compare: find three
        changed prices. 10 min on Publish: share the page with a neighbour. 10 min: match everyday needs
        to the right workflow.
      rationale: >-
        You want an overview, so the group tries each workflow once. They are new to Tidemark, so one
        simple example runs throughout and every step is guided.

  - name: guide, focused, experienced
    when: {prompts: Plan a guide, request: {matches: [*focused, *experienced]}}
    say:
      action: submit
      scope: focused
      audience: experienced
      plan: >-
        A reference to Compare alone, which assumes that setup is done. Page 1: how the choice of key
        decides which rows match. Page 2: rounding, blanks and duplicate ids. Page 3: a worked
        comparison across renamed columns. Page 4: a table of surprising results, each with its cause
        and remedy.
      rationale: >-
        You want one workflow in depth, so all four pages are about Compare. Regular users come to look
        up a problem, so the guide drops the basics and ends with troubleshooting.

  - name: guide, focused, newcomer
    when: {prompts: Plan a guide, request: {matches: [*focused, *newcomer]}}
    say:
      action: submit
      scope: focused
      audience: newcomer
      plan: >-
        A first tutorial on Import alone. Page 1: what a CSV file is, with the words table, column and
        version defined. Page 2: load the sample file in numbered steps, each with a screenshot. Page 3:
        what each message of the column check means. Page 4: repair a broken sample, and check the
        result against the answer.
      rationale: >-
        You want one workflow in depth, so all four pages are about Import. The readers are new to
        Tidemark, so no term goes undefined and each step shows what they should see.

  - name: guide, broad, experienced
    when: {prompts: Plan a guide, request: {matches: [*broad, *experienced]}}
    say:
      action: submit
      scope: broad
      audience: experienced
      plan: >-
        A field guide to all three workflows, with no setup chapter. Page 1, Import: catching column
        drift in recurring files. Page 2, Compare: compound keys and false differences. Page 3, Publish:
        choosing and replacing a shared version. Page 4: a release checklist that links the three.
      rationale: >-
        You want a survey, so each workflow has one page. The readers use Tidemark regularly, so the
        pages hold trade-offs and pitfalls in place of click-by-click steps.

  - name: guide, broad, newcomer
    when: {prompts: Plan a guide, request: {matches: [*broad, *newcomer]}}
    say:
      action: submit
      scope: broad
      audience: newcomer
      plan: >-
        A first tour of all three workflows. Page 1: what Tidemark is for, with a diagram and a short
        glossary. Page 2, Import: load a sample price list in five steps. Page 3, Compare: see what
        changed in next week's list. Page 4, Publish: share it, then pick what to try next.
      rationale: >-
        You want a survey, so each workflow has one page. The readers are new to Tidemark, so the guide
        opens with its terms and keeps to one easy example.

  - name: demo, focused, experienced
    when: {prompts: Plan a demo, request: {matches: [*focused, *experienced]}}
    say:
      action: submit
      scope: focused
      audience: experienced
      plan: >-
        Stay in Compare, with both versions already loaded. 2 min: show a comparison that reports 4,000
        changed rows. 3 min: trace most of them to a key that is not unique, and fix it. 3 min: rule out
        rounding, which leaves 12 real changes. 2 min: take questions on edge cases.
      rationale: >-
        You want depth on one workflow, so the demo follows a single Compare problem to its end. The
        viewers know Tidemark, so it opens on the problem and skips the tour.

  - name: demo, focused, newcomer
    when: {prompts: Plan a demo, request: {matches: [*focused, *newcomer]}}
    say:
      action: submit
      scope: focused
      audience: newcomer
      plan: >-
        Stay in Import, starting from an empty screen. 2 min: open a small CSV file and explain its rows
        and columns. 3 min: load it slowly, naming each button. 3 min: let the column check find a bad
        date, and correct it. 2 min: show the saved version and repeat the three steps.
      rationale: >-
        You want depth on one workflow, so the demo shows one Import from start to finish. The viewers
        are new to Tidemark, so it moves slowly and shows that a mistake is easy to repair.

  - name: demo, broad, experienced
    when: {prompts: Plan a demo, request: {matches: [*broad, *experienced]}}
    say:
      action: submit
      scope: broad
      audience: experienced
      plan: >-
        Follow a late correction through all three workflows, with no tour of the screen. 3 min on
        Import: accept a file with a renamed column. 3 min on Compare: isolate the corrected rows with a
        compound key. 3 min on Publish: share the new version in place of the old. 1 min: list the
        checks at each handover.
      rationale: >-
        You want all three workflows shown, so one incident passes through each. The viewers know the
        controls, so the time goes to the decisions.

  - name: demo, broad, newcomer
    when: {prompts: Plan a demo, request: {matches: [*broad, *newcomer]}}
    say:
      action: submit
      scope: broad
      audience: newcomer
      plan: >-
        Show all three workflows on one short price list. 1 min: say in plain words what Tidemark is
        for. 3 min on Import: load the list and explain what a version is. 3 min on Compare: point out
        two changed prices. 2 min on Publish: open the page as a colleague would. 1 min: say where to
        begin.
      rationale: >-
        You want an overview, so each workflow appears once. The viewers are new to Tidemark, so the
        example is familiar and every term is explained as it comes up.

  - name: a task that this script does not know
    say: I am a scripted model, and have no plan for this task. Add a rule to model.yaml.
