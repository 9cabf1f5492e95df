# Plays a model that can only quote its request. No rule holds an answer.
#
# `key` is a question's last two words, or its last four Chinese characters. An answer is a whole
# sentence that has the key, and `id` is the message or page in which that sentence stands.
# A search's hits, which open with `[id] (`, are clipped, so they are never quoted.
rules:
  # Intake keeps the first and the last sentence of a batch that is marked as a decision.
  - name: keep two decisions
    when:
      step: 0
      offers: memory_write
      prompt:
        matches: |-
          (?xi)\A
          [\s\S]*?^\#\#\ Messages\n(?:(?!^\#\#\ )[\s\S])*?
          ^\[(?P<id1>[\w-]+)\](?:(?!^\[)[\s\S])*?(?:Decision:\ |决定：)(?P<decision1>[^.。\n]+[.。])
          [\s\S]*^\[(?P<id2>[\w-]+)\](?:(?!^\[)[\s\S])*?(?:Decision:\ |决定：)(?P<decision2>[^.。\n]+[.。])
    tool:
      - name: memory_write
        arguments: {kind: decision, title: "Decision in ${id1}", body: "${decision1}", summary: "${decision1}", tags: [intake], status: active}
      - name: memory_write
        arguments: {kind: decision, title: "Decision in ${id2}", body: "${decision2}", summary: "${decision2}", tags: [intake], status: active}

  - name: keep one decision
    when:
      step: 0
      offers: memory_write
      prompt:
        matches: |-
          (?xi)\A
          [\s\S]*?^\#\#\ Messages\n(?:(?!^\#\#\ )[\s\S])*?
          ^\[(?P<id1>[\w-]+)\](?:(?!^\[)[\s\S])*?(?:Decision:\ |决定：)(?P<decision1>[^.。\n]+[.。])
    tool:
      - name: memory_write
        arguments: {kind: decision, title: "Decision in ${id1}", body: "${decision1}", summary: "${decision1}", tags: [intake], status: active}

  - name: end the intake
    when:
      prompt: {matches: '^## Messages$'}
    unless:
      prompt: {matches: '^## Question$'}
    say: I have nothing more to keep from these messages.

  - name: quote a recent message
    when:
      prompt:
        matches: |-
          (?xi)\A
          (?=[\s\S]*^\#\#\ Question\n[\s\S]*?(?P<key>\b[\w-]{1,40}\ [\w-]{1,40}|[一-鿿]{4})[?？])
          [\s\S]*?^\#\#\ Recent\ messages\n(?:(?!^\#\#\ )[\s\S])*?
          ^\[(?P<id>[\w-]+)\](?!\ \()(?:(?!^\[|^\#\#\ )[\s\S])*?(?:(?<=[.!?:\]]\ )|(?<=[。？\n]))
          (?P<sentence>(?=[^.。?？…\n]*(?P=key))[^.。?？…\n]+[.。])(?!\.)
    say: "${sentence} [${id}]"

  - name: search the archive
    when:
      step: 0
      offers: archive_search
      prompt: &key
        matches: |-
          (?xi)\A
          (?=[\s\S]*^\#\#\ Question\n[\s\S]*?(?P<key>\b[\w-]{1,40}\ [\w-]{1,40}|[一-鿿]{4})[?？])
    tool: {name: archive_search, arguments: {query: "${key}"}}

  - name: open the two best hits in the archive
    when:
      step: 1
      offers: archive_open
      last_output: {matches: '^\[(?P<first>[\w-]+)\].*\n\[(?P<second>[\w-]+)\]'}
    tool:
      - {name: archive_open, arguments: {id: "${first}"}}
      - {name: archive_open, arguments: {id: "${second}"}}

  - name: open the only hit in the archive
    when:
      step: 1
      offers: archive_open
      last_output: {matches: '^\[(?P<first>[\w-]+)\]'}
    tool: {name: archive_open, arguments: {id: "${first}"}}

  - name: search the memory
    when:
      step: 0
      offers: memory_search
      prompt: *key
    tool: {name: memory_search, arguments: {query: "${key}"}}

  - name: open the two best hits in the memory
    when:
      step: 1
      offers: memory_open
      last_output: {matches: '^\[(?P<first>[\w-]+)\].*\n\[(?P<second>[\w-]+)\]'}
    tool:
      - {name: memory_open, arguments: {id: "${first}"}}
      - {name: memory_open, arguments: {id: "${second}"}}

  - name: open the only hit in the memory
    when:
      step: 1
      offers: memory_open
      last_output: {matches: '^\[(?P<first>[\w-]+)\]'}
    tool: {name: memory_open, arguments: {id: "${first}"}}

  - name: quote a page that revises an earlier one
    when:
      request:
        matches: |-
          (?xi)\A
          (?=[\s\S]*^\#\#\ Question\n[\s\S]*?(?P<key>\b[\w-]{1,40}\ [\w-]{1,40}|[一-鿿]{4})[?？])
          [\s\S]*?^\[(?P<id>[\w-]+)\](?!\ \()(?:(?!^\[|^\#\#\ )[\s\S])*?(?:(?<=[.!?:\]]\ )|(?<=[。？\n]))
          (?=[^.。\n]*(?:\bnow\b|\binstead\b|\bchanged\b|改为))
          (?P<sentence>(?=[^.。?？…\n]*(?P=key))[^.。?？…\n]+[.。])(?!\.)
    say: "${sentence} [${id}]"

  - name: quote any page
    when:
      request:
        matches: |-
          (?xi)\A
          (?=[\s\S]*^\#\#\ Question\n[\s\S]*?(?P<key>\b[\w-]{1,40}\ [\w-]{1,40}|[一-鿿]{4})[?？])
          [\s\S]*?^\[(?P<id>[\w-]+)\](?!\ \()(?:(?!^\[|^\#\#\ )[\s\S])*?(?:(?<=[.!?:\]]\ )|(?<=[。？\n]))
          (?P<sentence>(?=[^.。?？…\n]*(?P=key))[^.。?？…\n]+[.。])(?!\.)
    say: "${sentence} [${id}]"

  - name: quote the summary
    when:
      prompt:
        matches: |-
          (?xi)\A
          (?=[\s\S]*^\#\#\ Question\n[\s\S]*?(?P<key>\b[\w-]{1,40}\ [\w-]{1,40}|[一-鿿]{4})[?？])
          [\s\S]*?^\#\#\ Summary\n(?:(?!^\#\#\ )[\s\S])*?(?:(?<=[.!?:\]]\ )|(?<=[。？\n]))
          (?P<sentence>(?=[^.。?？…\n]*(?P=key))[^.。?？…\n]+[.。])(?!\.)
    say: "${sentence} [summary]"

  - name: admit it
    say: I do not know. I found nothing in what I was given that answers this.
