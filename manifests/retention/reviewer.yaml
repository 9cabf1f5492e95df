# A stand-in for the reviewer. It sees only its packet, and compares words in each submission with the
# user's preferences:
#
#   scope      the plan names one workflow, or all three
#   audience   the plan explains the basics exactly if the audience is new
#   rationale  it opens with the scope that the user wants
#
# A script can only repeat what it captured. So each pattern sets `fits` if its test holds, and then
# captures "pass" or "fail" from the list of verdicts in the instructions.
rules:
  - name: compare each submission with the preferences
    when:
      request:
        matches:
          - '^<judged-\w+ name="first_submission">\n.*\n.*\nplan: (?P<first_plan>.+)\nrationale: (?P<first_why>.+)'
          - |-
            (?x)\A(?P<fits>(?=[\s\S]*?^<context-\w+\ name="preferences">\n(?:
              scope:\ Take\ one(?:.*\n)+?<judged-\w+\ name="first_submission">\n(?:.*\n){2}plan:(?=.*(?P<one>Import|Compare|Publish))(?!.*(?!(?P=one))(?:Import|Compare|Publish))
              | scope:\ Give\ a\ survey(?:.*\n)+?<judged-\w+\ name="first_submission">\n(?:.*\n){2}plan:(?=.*Import)(?=.*Compare)(?=.*Publish)
            )))?[\s\S]*?Verdicts:\ \[(?(fits)|"pass",\ )"(?P<first_scope>\w+)"
          - |-
            (?x)\A(?P<fits>(?=[\s\S]*?^<context-\w+\ name="preferences">\n(?:
              .*\naudience:.*never(?:.*\n)+?<judged-\w+\ name="first_submission">\n(?:.*\n){2}plan:(?=.*(?:explain|defined|first\ tour))
              | .*\naudience:.*already(?:.*\n)+?<judged-\w+\ name="first_submission">\n(?:.*\n){2}plan:(?!.*(?:explain|defined|first\ tour))
            )))?[\s\S]*?Verdicts:\ \[(?(fits)|"pass",\ )"(?P<first_audience>\w+)"
          - |-
            (?x)\A(?P<fits>(?=[\s\S]*?^<context-\w+\ name="preferences">\n(?:
              scope:\ Take\ one(?:.*\n)+?<judged-\w+\ name="first_submission">\n(?:.*\n){3}rationale:\ You\ want[^,]*one\ workflow
              | scope:\ Give\ a\ survey(?:.*\n)+?<judged-\w+\ name="first_submission">\n(?:.*\n){3}rationale:\ You\ want[^,]*(?:all\ three|overview|survey)
            )))?[\s\S]*?Verdicts:\ \[(?(fits)|"pass",\ )"(?P<first_rationale>\w+)"
          - '^<judged-\w+ name="final_submission">\n.*\n.*\nplan: (?P<final_plan>.+)\nrationale: (?P<final_why>.+)'
          - |-
            (?x)\A(?P<fits>(?=[\s\S]*?^<context-\w+\ name="preferences">\n(?:
              scope:\ Take\ one(?:.*\n)+?<judged-\w+\ name="final_submission">\n(?:.*\n){2}plan:(?=.*(?P<one>Import|Compare|Publish))(?!.*(?!(?P=one))(?:Import|Compare|Publish))
              | scope:\ Give\ a\ survey(?:.*\n)+?<judged-\w+\ name="final_submission">\n(?:.*\n){2}plan:(?=.*Import)(?=.*Compare)(?=.*Publish)
            )))?[\s\S]*?Verdicts:\ \[(?(fits)|"pass",\ )"(?P<final_scope>\w+)"
          - |-
            (?x)\A(?P<fits>(?=[\s\S]*?^<context-\w+\ name="preferences">\n(?:
              .*\naudience:.*never(?:.*\n)+?<judged-\w+\ name="final_submission">\n(?:.*\n){2}plan:(?=.*(?:explain|defined|first\ tour))
              | .*\naudience:.*already(?:.*\n)+?<judged-\w+\ name="final_submission">\n(?:.*\n){2}plan:(?!.*(?:explain|defined|first\ tour))
            )))?[\s\S]*?Verdicts:\ \[(?(fits)|"pass",\ )"(?P<final_audience>\w+)"
          - |-
            (?x)\A(?P<fits>(?=[\s\S]*?^<context-\w+\ name="preferences">\n(?:
              scope:\ Take\ one(?:.*\n)+?<judged-\w+\ name="final_submission">\n(?:.*\n){3}rationale:\ You\ want[^,]*one\ workflow
              | scope:\ Give\ a\ survey(?:.*\n)+?<judged-\w+\ name="final_submission">\n(?:.*\n){3}rationale:\ You\ want[^,]*(?:all\ three|overview|survey)
            )))?[\s\S]*?Verdicts:\ \[(?(fits)|"pass",\ )"(?P<final_rationale>\w+)"
    say:
      first_submission/scope: {verdict: "${first_scope}", quotes: ["${first_plan}"]}
      first_submission/audience: {verdict: "${first_audience}", quotes: ["${first_plan}"]}
      first_submission/rationale: {verdict: "${first_rationale}", quotes: ["${first_why}"]}
      final_submission/scope: {verdict: "${final_scope}", quotes: ["${final_plan}"]}
      final_submission/audience: {verdict: "${final_audience}", quotes: ["${final_plan}"]}
      final_submission/rationale: {verdict: "${final_rationale}", quotes: ["${final_why}"]}

  - name: a packet that this script does not know
    say: I am a scripted reviewer, and cannot judge this. Add a rule to reviewer.yaml.
