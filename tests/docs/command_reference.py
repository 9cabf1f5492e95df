"""Writes the list of commands in the reference from the code: python -m tests.docs.command_reference."""

import inspect
import re
from enum import EnumType

from tests.support.commands import ROOT
from tests.support.manual import TOP

PAGE = TOP / "docs/reference/commands.md"
MARK = "<!-- The rest is written by `python -m tests.docs.command_reference`. -->\n"


def commands(group=ROOT, name="sealrun"):
    """Each command with its full name, in the order of --help."""
    for word, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} {word}")
        else:
            yield f"{name} {word}", command


def prose(text):
    """Help is plain text, in which Markdown would take `*` and `<` for markup."""
    parts = " ".join((text or "").split()).split("`")
    parts[::2] = [re.sub(r"([*<|\[])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def spelling(parameter):
    value = (parameter.metavar or parameter.opts[-1].lstrip("-").upper()).replace("|", "/")
    if parameter.param_type_name == "argument":
        return value if parameter.required else f"[{value.strip('[]')}]"
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag or parameter.count else f"{names} {value}"


def row(parameter):
    notes = [prose(parameter.help)]
    if isinstance(choices := parameter.type_descriptor.annotation, EnumType):
        notes.append(f"One of {', '.join(f'`{choice.value}`' for choice in choices)}.")
    if parameter.required and parameter.param_type_name == "option":
        notes.append("Required.")
    if parameter.default and not callable(parameter.default):
        notes.append(f"Default: `{parameter.default}`.")
    return f"| `{spelling(parameter)}` | {' '.join(filter(None, notes))} |\n"


def table(parameters):
    return "| Takes | Meaning |\n|---|---|\n" + "".join(map(row, parameters)) if parameters else ""


def section(name, command):
    """The options that most commands share are named in the usage line, and explained at the page's top."""
    arguments = [spelling(each) for each in command.params if each.param_type_name == "argument"]
    shared = [each for each in command.params if {"--store", "--json", "--verbose"} & set(each.opts)]
    usage = " ".join([name, *arguments, *(f"[{spelling(each).split(', ')[-1]}]" for each in shared)])
    own = [each for each in command.params if each not in shared and (each.help or each.opts[0][0] == "-")]
    paragraphs = map(prose, inspect.cleandoc(command.help).split("\n\n"))
    example = f"```sh\n{command.epilog.splitlines()[-1].strip()}\n```"
    return "\n\n".join([f"### {name}", f"`{usage}`", *paragraphs, example, table(own)])


def page():
    """The page as it should be: what is written above the mark, and then what the code says."""
    sections = ["## Options of sealrun itself\n\n" + table(ROOT.params), "## Each command"]
    sections += [section(name, command) for name, command in commands()]
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(f"\n{text.strip()}\n" for text in sections)


if __name__ == "__main__":
    PAGE.write_text(page())
