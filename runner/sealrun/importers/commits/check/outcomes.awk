# Turns what a test runner printed into JUnit's test cases. It is in awk because few images lack that.
# A test that is reported twice gets the worse outcome when the report is read.

function report(name, passed) {
    gsub(/&/, "\\&amp;", name); gsub(/</, "\\&lt;", name); gsub(/"/, "\\&quot;", name)
    gsub(/[\001-\037\177]/, " ", name); sub(/^ +/, "", name); sub(/ +$/, "", name)
    if (name != "") printf "<testcase name=\"%s\">%s</testcase>\n", name, passed ? "" : "<failure/>"
}

# From "test_a (module.Case)" or "test_a (module.Case.test_a)".
function dotted(text,    words, place) {
    split(text, words, " "); place = words[2]; gsub(/[()]/, "", place)
    return substr(place, length(place) - length(words[1])) == "." words[1] ? place : place "." words[1]
}

{ gsub(/\033\[[0-9;]*[mK]/, ""); sub(/\r$/, ""); line = $0 }

# pytest
/^=+ short test summary info =+$/ { in_summary = 1 }
in_summary && /^PASSED / { report(substr(line, 8), 1); next }
in_summary && /^(FAILED|ERROR) .*::/ {
    sub(/^[A-Z]+ /, "", line)
    if (!sub(/\] - .*/, "]", line) && line !~ /^[^ ]*\[.*\]$/) sub(/ - .*/, "", line)
    report(line, 0); next
}

# unittest. A test's own output may stand between its name and its "ok".
/^(FAIL|ERROR|UNEXPECTED SUCCESS): test[^ ]* \([^ ]+\)/ { sub(/^[A-Z ]+: /, "", line); report(dotted(line), 0); next }
/^test[^ ]* \([^ ]+\)($| \.\.\. )/ { open = dotted(line) }
/^Doctest: / || /(^| )(FAIL|ERROR|expected failure|skipped .*)$/ { open = "" }
open != "" && /(^|\.\.\. .*)ok$/ { report(open, 1); open = ""; next }

# Go names the package after its tests.
/^ *--- (PASS|FAIL): / { if ($2 == "FAIL:" || !($3 in waiting)) waiting[$3] = ($2 == "PASS:"); next }
/^(ok  |FAIL)\t/ { for (name in waiting) report($2 "." name, waiting[name]); split("", waiting); next }

# Cargo. Unit tests and doctests lie in the code, so they are not those that were hidden.
/^ +(Running|Doc-tests) / { binary = ($1 == "Running" && $2 != "unittests") ? $2 : "" }
binary != "" && /^test .* \.\.\. (ok|FAILED)$/ { report(binary "::" $2, $NF == "ok"); next }

# TAP: Node's own runner, Mocha, AVA, Bats.
/^ *(not )?ok [0-9]+/ && !/# *(SKIP|skip|TODO|todo)/ {
    sub(/^ *(not )?ok [0-9]+ *(- )?/, "", line); sub(/ *# time=.*/, "", line)
    report(line, $1 == "ok"); next
}

# Jest, Vitest, and the usual output of Mocha and Node.
/^ *(✓|✔|√|✕|✖|×) / && !/failing tests:$/ {
    sub(/^ *[^ ]+ /, "", line); sub(/ \(?[0-9.]+ ?m?s\)?$/, "", line); sub(/ \([0-9]+ tests?[^)]*\)$/, "", line)
    report(line, $1 ~ /^(✓|✔|√)$/)
}
