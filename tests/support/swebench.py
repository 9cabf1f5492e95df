"""A small SWE-bench instance: a project whose `half` rounds down, with its row and its task folder."""

import json

from tests.support.study_folder import write

BASE = "5eed" * 10
PROJECT = {
    "halves.py": "def half(n):\n    return n // 2\n",
    "checks/test_halves.py": (
        "import unittest\nfrom halves import half\n\n\nclass Halves(unittest.TestCase):\n"
        "    def test_even(self):\n        self.assertEqual(half(4), 2)\n"
    ),
}
FIX = """\
diff --git a/halves.py b/halves.py
--- a/halves.py
+++ b/halves.py
@@ -1,2 +1,2 @@
 def half(n):
-    return n // 2
+    return n / 2  # the whole fix
"""
TEST_PATCH = """\
diff --git a/checks/test_halves.py b/checks/test_halves.py
--- a/checks/test_halves.py
+++ b/checks/test_halves.py
@@ -6,2 +6,5 @@
     def test_even(self):
         self.assertEqual(half(4), 2)
+
+    def test_odd(self):
+        self.assertEqual(half(3), 1.5)
diff --git a/checks/new.txt b/checks/new.txt
new file mode 100644
--- /dev/null
+++ b/checks/new.txt
@@ -0,0 +1 @@
+git show
"""
EVEN, ODD = (f"test_{each} (test_halves.Halves.test_{each})" for each in ("even", "odd"))


def eval_script(tests="python3 -B -m unittest discover -v -s checks", first="true"):
    return f"""\
#!/bin/bash
set -uxo pipefail
{first}
git status
git show
git -c core.fileMode=false diff {BASE}
git checkout {BASE} checks/test_halves.py
git apply -v - <<'EOF_1'
{TEST_PATCH}
EOF_1
: '>>>>> Start Test Output'
{tests}
: '>>>>> End Test Output'
git checkout {BASE} checks/test_halves.py
"""


def row(number=1, **more):
    return {
        "instance_id": f"lab__halves-{number}",
        "repo": "lab/halves",
        "base_commit": BASE,
        "problem_statement": f"half({2 * number + 1}) is wrong.\r\nIt gives {{{{ {number} }}}}, café.",
        "hints_text": "Use true division.",
        "patch": FIX,
        "test_patch": TEST_PATCH,
        "FAIL_TO_PASS": [ODD],
        "PASS_TO_PASS": [EVEN],
        "image": "halves:1",
        "eval_script": eval_script(),
        "log_parser": "parse_log_django",
        "eval_type": "pass_and_fail",
    } | more


def task_folder(folder, values):
    keys = dict(values)
    names = {
        "problem_statement.md": "problem_statement",
        "hints.md": "hints_text",
        "gold.patch": "patch",
        "test.patch": "test_patch",
        "eval.sh": "eval_script",
    }
    files = {name: keys.pop(key) for name, key in names.items()}
    files["tests.json"] = json.dumps({key: keys.pop(key) for key in ("FAIL_TO_PASS", "PASS_TO_PASS")})
    files["task.yaml"] = "".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items())
    return write(folder, files)
