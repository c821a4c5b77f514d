"""Compares our line of every instruction in some of Python's own modules with the interpreter's."""
import argparse
import asyncio.base_events
import ctypes
import dis
import sys

probe = ctypes.PyDLL(sys.argv[1])
MINOR = sys.version_info.minor
FAR_APART = "def f(x):\n  return (x,\n" + "\n" * 5000 + "+ x" * 200 + ")\n"


def lines_by_offset(code):
    if MINOR >= 10:
        return {offset: line or 0 for begin, end, line in code.co_lines()
                for offset in range(begin, end, 2)}
    lines = dict(dis.findlinestarts(code))
    for offset in range(2, len(code.co_code), 2):
        lines.setdefault(offset, lines[offset - 2])
    return lines


def compare(code):
    table = code.co_linetable if MINOR >= 10 else code.co_lnotab
    lines = lines_by_offset(code)
    for offset, line in lines.items():
        ours = probe.line_of(MINOR, table, ctypes.c_size_t(len(table)), code.co_firstlineno, offset)
        assert ours == line, (code, offset, ours, line)
    return len(lines) + sum(compare(one) for one in code.co_consts if isinstance(one, type(code)))


sources = [open(module.__file__).read() for module in (argparse, asyncio.base_events)]
print(sum(compare(compile(source, "source", "exec")) for source in [*sources, FAR_APART]))
