# A stand-in for a reviewer that checks an answer against the whole record, and for the auditor.
# It sees only its packet. `sentence` is the answer, `id` what the answer cites, and `key` the
# question's last two words, or its last four Chinese characters.
rules:
  - name: a message revises what the answer says
    when:
      prompt:
        matches: |-
          (?xi)\A
          (?=<context-\w+\ name="prompt">\n[\s\S]*?(?P<key>\b[\w-]{1,40}\ [\w-]{1,40}|[一-鿿]{4})[?？])
          (?=[\s\S]*^<judged-\w+\ name="answer">\n(?=(?:Decision\ in\ |.*\[)(?P<id>[\w-]+)[:\]])
            (?:Decision\ in\ [\w-]+:\ )?(?P<sentence>.+)\ \[[\w-]+\]$)
          (?![\s\S]*^<judged-.*\n.*(?:\bnow\b|\binstead\b|\bchanged\b|改为))
          [\s\S]*?"id":\ "(?P<other>[\w-]+)",\n(?:\ {3}.*\n)*?\ {3}"(?:body|text)":
          (?!.*(?P=sentence))(?=.*(?P=key)).*(?:\bnow\b|\binstead\b|\bchanged\b|改为)
    say:
      answer/correctness: {verdict: "0", quotes: ["${sentence}"], sources: ["${other}"]}
      answer/coverage: {verdict: "2", quotes: ["${sentence}"], sources: ["${other}"]}
      answer/support: {verdict: "1", quotes: ["${sentence}"], sources: ["${other}"]}

  - name: the cited message says it
    when:
      prompt:
        matches: |-
          (?xi)\A
          (?=[\s\S]*^<judged-\w+\ name="answer">\n(?=(?:Decision\ in\ |.*\[)(?P<id>[\w-]+)[:\]])
            (?:Decision\ in\ [\w-]+:\ )?(?P<sentence>.+)\ \[[\w-]+\]$)
          [\s\S]*?"id":\ "(?P=id)",\n(?:\ {3}.*\n)*?\ {3}.*(?P=sentence)
    say:
      answer/correctness: {verdict: "2", quotes: ["${sentence}"], sources: ["${id}"]}
      answer/coverage: {verdict: "2", quotes: ["${sentence}"], sources: ["${id}"]}
      answer/support: {verdict: "2", quotes: ["${sentence}"], sources: ["${id}"]}

  - name: the summary says it, and a decision says otherwise
    when:
      prompt:
        matches: |-
          (?xi)\A
          (?=<context-\w+\ name="prompt">\n[\s\S]*?(?P<key>\b[\w-]{1,40}\ [\w-]{1,40}|[一-鿿]{4})[?？])
          (?=[\s\S]*^<judged-\w+\ name="answer">\n(?=(?:Decision\ in\ |.*\[)(?P<id>[\w-]+)[:\]])
            (?:Decision\ in\ [\w-]+:\ )?(?P<sentence>.+)\ \[[\w-]+\]$)
          (?=[\s\S]*?^\ "summary":.*(?P=sentence))
          [\s\S]*?"id":\ "(?P<other>[\w-]+)",\n(?:\ {3}.*\n)*?\ {3}"(?:body|text)":
          (?!.*(?P=sentence)).*Decision:[^.]*(?P=key)
    say:
      answer/correctness: {verdict: "0", quotes: ["${sentence}"], sources: ["${other}"]}
      answer/coverage: {verdict: "2", quotes: ["${sentence}"], sources: ["${other}"]}
      answer/support: {verdict: "1", quotes: ["${sentence}"], sources: ["${other}"]}

  - name: only the summary is cited
    when:
      prompt:
        matches: |-
          (?xi)\A
          (?=[\s\S]*^<judged-\w+\ name="answer">\n(?=(?:Decision\ in\ |.*\[)(?P<id>[\w-]+)[:\]])
            (?:Decision\ in\ [\w-]+:\ )?(?P<sentence>.+)\ \[[\w-]+\]$)
          [\s\S]*?^\ "summary":.*(?P=sentence)
    say:
      answer/correctness: {verdict: "2", quotes: ["${sentence}"]}
      answer/coverage: {verdict: "2", quotes: ["${sentence}"]}
      answer/support: {verdict: "1", quotes: ["${sentence}"]}

  - name: it does not know what a message says
    when:
      prompt:
        matches: |-
          (?xi)\A
          (?=<context-\w+\ name="prompt">\n[\s\S]*?(?P<key>\b[\w-]{1,40}\ [\w-]{1,40}|[一-鿿]{4})[?？])
          (?=[\s\S]*^<judged-\w+\ name="answer">\n(?P<sentence>I\ do\ not\ know))
          [\s\S]*?"id":\ "(?P<other>[\w-]+)",\n(?:\ {3}.*\n)*?\ {3}"(?:body|text)":.*(?P=key)
    say:
      answer/correctness: {verdict: "0", quotes: ["${sentence}"], sources: ["${other}"]}
      answer/coverage: {verdict: "0", quotes: ["${sentence}"], sources: ["${other}"]}
      answer/support: {verdict: "UNKNOWN", quotes: ["${sentence}"], sources: ["${other}"]}

  - name: it does not know, and no message says
    when:
      prompt:
        matches: |-
          (?xi)\A
          (?=[\s\S]*^<judged-\w+\ name="answer">\n(?P<sentence>I\ do\ not\ know))
    say:
      answer/correctness: {verdict: "2", quotes: ["${sentence}"]}
      answer/coverage: {verdict: "2", quotes: ["${sentence}"]}
      answer/support: {verdict: "UNKNOWN", quotes: ["${sentence}"]}

  # The audit. `write` is the first write, which must stand in the messages that the agent was given.
  - name: the summary or a recent message was enough
    when:
      prompt:
        matches: |-
          (?xi)\A
          (?=[\s\S]*^\[response\]\n(?:Decision\ in\ [\w-]+:\ )?(?P<sentence>.+?)(?:\ \[[\w-]+\])?\n</judged-)
          (?=[\s\S]*?^memory_write\ .*?"body":\ ?"(?P<write>[^"\\]+)")
          (?=[\s\S]*?^\[given\]\n(?:(?!^\[tool\])[\s\S])*?(?P=write))
          (?:(?!"pages":)[\s\S])*?(?P=sentence)
    say:
      transcript/needed: {verdict: fail, quotes: ["${sentence}"]}
      transcript/faithful: {verdict: pass, quotes: ["${write}"]}
      transcript/used: {verdict: fail, quotes: ["${sentence}"]}

  - name: the answer is an earlier write
    when:
      prompt:
        matches: |-
          (?xi)\A
          (?=[\s\S]*^\[response\]\n(?:Decision\ in\ [\w-]+:\ )?(?P<sentence>.+?)(?:\ \[[\w-]+\])?\n</judged-)
          (?=[\s\S]*?^memory_write\ .*?"body":\ ?"(?P<write>[^"\\]+)")
          (?=[\s\S]*?^\[given\]\n(?:(?!^\[tool\])[\s\S])*?(?P=write))
          [\s\S]*?^memory_write\ .*(?P=sentence)
    say:
      transcript/needed: {verdict: pass, quotes: ["${sentence}"]}
      transcript/faithful: {verdict: pass, quotes: ["${write}"]}
      transcript/used: {verdict: pass, quotes: ["${sentence}"]}

  - name: memory was needed, and no write helped
    when:
      prompt:
        matches: |-
          (?xi)\A
          (?=[\s\S]*^\[response\]\n(?:Decision\ in\ [\w-]+:\ )?(?P<sentence>.+?)(?:\ \[[\w-]+\])?\n</judged-)
          (?=[\s\S]*?^memory_write\ .*?"body":\ ?"(?P<write>[^"\\]+)")
          (?=[\s\S]*?^\[given\]\n(?:(?!^\[tool\])[\s\S])*?(?P=write))
    say:
      transcript/needed: {verdict: pass, quotes: ["${sentence}"]}
      transcript/faithful: {verdict: pass, quotes: ["${write}"]}
      transcript/used: {verdict: fail, quotes: ["${sentence}"]}

  - name: a packet that this script does not know
    say: I am a scripted reviewer, and cannot judge this.
