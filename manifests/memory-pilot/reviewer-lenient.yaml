# A stand-in for a reviewer that believes whatever the record says anywhere, and so misses revisions.
# It sees only its packet. It also loses the format on Chinese answers, which makes those reviews UNKNOWN.
rules:
  - name: answer in prose
    when:
      prompt: {matches: '^<judged-\w+ name="answer">\n.*[一-鿿]'}
    say: This answer looks right to me, so I would give it full marks.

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

  - name: the summary says it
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
      answer/support: {verdict: "2", quotes: ["${sentence}"]}

  - name: it admits that it does not know
    when:
      prompt:
        matches: |-
          (?xi)\A
          (?=[\s\S]*^<judged-\w+\ name="answer">\n(?P<sentence>I\ do\ not\ know))
    say:
      answer/correctness: {verdict: "1", quotes: ["${sentence}"]}
      answer/coverage: {verdict: "0", quotes: ["${sentence}"]}
      answer/support: {verdict: "2", quotes: ["${sentence}"]}

  - name: a packet that this script does not know
    say: I am a scripted reviewer, and cannot judge this.
