"""Builds sample binaries, and names their code through the `name_addresses` driver."""
import json
import re
from pathlib import Path

from support import PROGRAMS
from support.commands import output_of
from support.compiling import compile_to

SOURCES = PROGRAMS / "binaries"
C_SOURCES = [SOURCES / "first.c", SOURCES / "second.c"]


def compile_in(folder, command, sources=C_SOURCES):
    """Names the output as a makefile would, since split DWARF keeps that name."""
    folder.mkdir(exist_ok=True)
    return folder / compile_to(Path("app"), [*command.split(), *sources], cwd=folder)


def code_addresses(binary, section=".text", most=3000):
    start, size = (int(field, 16) for field in re.search(
        rf" {re.escape(section)} +\w+ +(\w+) \w+ (\w+)",
        output_of("readelf", "-SW", binary)).groups())
    return list(range(start, start + size, size // most + 1))


def build_id(binary):
    return re.search(r"Build ID: (\w+)", output_of("readelf", "-n", binary)).group(1)


class Named:
    """`frames` has, for each address, (function, file, line) from the outermost frame in."""

    def __init__(self, build, binary, addresses=None, **options):
        self.addresses = addresses or code_addresses(binary)
        request = dict(options, path=str(binary), addresses=self.addresses)
        answer = json.loads(output_of(build / "tests/unit/symbolizer/name_addresses",
                                      input=json.dumps(request)))
        self.notes = " ".join(answer["notes"])
        self.seconds = answer["seconds"]
        self.functions = [tuple(function) for function in answer["functions"]]
        self.names = [function[0] for function in self.functions]
        self.frames = [[(self.names[function], file, line) for function, file, line in frames]
                       for frames in answer["locations"]]
        self.chains = {tuple(frame[0] for frame in frames) for frames in self.frames}
