"""Sets the commands' help as a manual page."""
import re
import textwrap

from help_text import Command, Flag, Help

ESCAPES = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", '"': r"\(dq", "^": r"\(ha",
           "~": r"\(ti"}


def escaped(text: str) -> str:
    """What is copied from the page into a shell must come out as it was written."""
    text = "".join(ESCAPES.get(c, c) if c.isascii() else rf"\[u{ord(c):04X}]" for c in text)
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def synopsis(command: Command) -> str:
    return rf"\fBcallsift {escaped(command.name)}\fR {escaped(command.usage)}"


def flag_lines(flag: Flag) -> list[str]:
    spellings = ", ".join(rf"\fB{escaped(spelling)}\fR" for spelling in flag.spellings)
    value = rf" \fI{escaped(flag.value)}\fR" if flag.value else ""
    return [".TP", spellings + value, escaped(flag.help)]


def command_lines(command: Command) -> list[str]:
    return [f".SS {escaped(command.name)}", synopsis(command), ".PP",
            escaped(command.purpose).replace("\n\n", "\n.PP\n"),
            *(line for flag in command.flags if flag.name != "--help" for line in flag_lines(flag)),
            ".PP", "Example:", ".IP", escaped(textwrap.dedent(command.example).strip())
            .replace("\n", "\n.br\n")]


def manual_page(help: Help) -> str:
    lines = [f'.TH CALLSIFT 1 "" "{help.version}" "User Commands"', ".nh", ".ad l",
             ".SH NAME", rf"callsift \- {help.summary}",
             ".SH SYNOPSIS", "\n.br\n".join(map(synopsis, help.commands)), ".br",
             r"\fBcallsift\fR [COMMAND] \fB\-\-help\fR", ".br", r"\fBcallsift \-\-version\fR",
             ".SH DESCRIPTION"]
    for command in help.commands:
        lines += [".TP 12", rf"\fB{escaped(command.name)}\fR", escaped(command.summary)]
    lines.append(".SH COMMANDS")
    for command in help.commands:
        lines += command_lines(command)
    return "\n".join(lines) + "\n"
