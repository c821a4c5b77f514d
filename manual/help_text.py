"""Reads callsift's commands and their flags from what its --help prints."""
import re
import subprocess
from dataclasses import dataclass


@dataclass
class Flag:
    name: str  # "--output"
    letter: str  # "-o", or empty
    value: str  # "OUT", or empty if it takes none
    help: str

    @property
    def spellings(self) -> list[str]:
        return [self.letter, self.name] if self.letter else [self.name]

    @property
    def choices(self) -> list[str]:
        """The values that it takes, if a clause of its help ends in a list: "a, b or c"."""
        clause = re.sub(r" \([^)]*\)", "", self.help).split(";")[0]
        listed = re.search(r"(?:^|: | by )((?:[\w-]+, )*[\w-]+),? or ([\w-]+)$", clause)
        return [*listed[1].split(", "), listed[2]] if listed and self.value else []


@dataclass
class Command:
    name: str
    summary: str
    usage: str  # what follows its name
    purpose: str
    flags: list[Flag]
    example: str

    @property
    def runs_a_program(self) -> bool:
        return "PROGRAM" in self.usage


@dataclass
class Help:
    summary: str
    version: str
    commands: list[Command]


def section(text: str, heading: str) -> str:
    """The indented lines under a heading."""
    found = re.search(rf"^{heading}:\n((?: .*\n)+)", text, re.MULTILINE)
    if not found:
        raise ValueError(f"this help has no section '{heading}':\n{text}")
    return found[1]


def read_flag(text: str) -> Flag:
    found = re.match(r"(?:(-\w) \[ (\S+) \]|(\S+))(?: (\S+))?(.*)", text, re.DOTALL)
    assert found
    return Flag(found[2] or found[3], found[1] or "", found[4] or "", " ".join(found[5].split()))


def read_command(name: str, summary: str, text: str) -> Command:
    usage, purpose = text.split("\nFlags:\n")[0].split("\n", 1)
    flags = re.split(r"^  (?=-)", section(text, "Flags"), flags=re.MULTILINE)[1:]
    return Command(name, summary, usage.removeprefix(f"Usage: callsift {name}").strip(),
                   purpose.strip(), [read_flag(flag) for flag in flags], section(text, "Example"))


def read_help(program: str) -> Help:
    def output(*words: str) -> str:
        return subprocess.check_output([program, *words], encoding="utf-8")

    overview = output("--help")
    listed = re.findall(r"^  (\S+) +(.*)", section(overview, "Commands"), re.MULTILINE)
    return Help(overview.split("\n")[0].removeprefix("callsift, "), output("--version").strip(),
                [read_command(name, summary, output(name, "--help")) for name, summary in listed])
