"""Fits an instance's test script to a workspace, which has none of the image's git history."""

import re

from sealrun.errors import InputError

_START, _END = ">>>>> Start Test Output", ">>>>> End Test Output"
# They only fill the log, and here `git show` would print the whole repository.
_REPORTING = re.compile(r"git (?:status|show|-c core\.fileMode=false diff [0-9a-f]+)")
_HERE_DOCUMENT = re.compile(r"<<-?\s*['\"]?([A-Za-z_]\w*)['\"]?\s*$")
_CONDA = re.compile(r"(?m)^(?:source|\.) (/[\w./-]+)/bin/activate\s*(?:&&)?\s*conda activate ([\w.-]+)$")
_INSTALLS = re.compile(r"\b(?:pip3? install|setup\.py (?:install|develop)|conda install|apt-get install)\b")
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class EvalScript:
    """An instance's `eval_script`. Raises InputError if its log could not be judged."""

    def __init__(self, text: str, base_commit: str) -> None:
        self._lines, self._base_commit = text.split("\n"), base_commit
        if self._lines[0].endswith("\r"):
            raise InputError(
                "its test script has Windows line endings, which bash misreads. Save it with LF."
            )
        self._commands = _commands(self._lines)
        marks = [mark for line in self._commands.values() if (mark := _mark(line))]
        if marks != [_START, _END]:
            raise InputError(
                f"its test script does not mark its tests. Put the line `: '{_START}'` before the test "
                f"command, and `: '{_END}'` after it."
            )

    @property
    def fitted(self) -> str:
        """The script that the grader runs. What it holds as data, such as the test patch, stays as it is."""
        lines = (self._fit(line) if n in self._commands else line for n, line in enumerate(self._lines))
        return "\n".join(line for line in lines if line is not None)

    @property
    def installs(self) -> bool:
        """Whether it installs something, which may need the network."""
        return any(map(_INSTALLS.search, self._commands.values()))

    @property
    def path(self) -> str | None:
        """A PATH with the conda environment that it uses. The images activate that only in ~/.bashrc."""
        found = _CONDA.search("\n".join(self._commands.values()))
        return found and f"{found[1]}/envs/{found[2]}/bin:{found[1]}/bin:{_SYSTEM_PATH}"

    def _fit(self, line: str) -> str | None:
        if mark := _mark(line):
            # The grader reads the test command's exit code from the second mark.
            return f"printf '\\n{_START}\\n'" if mark == _START else f"printf '\\n{_END}: %s\\n' $?"
        if _REPORTING.fullmatch(line):
            return None
        if line.startswith("git apply ") and _HERE_DOCUMENT.search(line):
            # Otherwise the old tests would run, and they may pass with no fix.
            return f"{line} || exit"
        if self._base_commit and re.search(r"\bgit ", line):
            return re.sub(rf"\b{re.escape(self._base_commit)}\b", "${STARTING_COMMIT}", line)
        return line


def _commands(lines: list[str]) -> dict[int, str]:
    """By their positions, the lines that are outside here-documents."""
    commands, delimiter = {}, None
    for number, line in enumerate(lines):
        if delimiter is None:
            commands[number] = line
            delimiter = opening[1] if (opening := _HERE_DOCUMENT.search(line)) else None
        elif line.lstrip("\t") == delimiter:
            delimiter = None
    return commands


def _mark(line: str) -> str | None:
    found = re.fullmatch(rf"\s*(?::|echo) ['\"]({_START}|{_END})['\"]\s*", line)
    return found[1] if found else None
