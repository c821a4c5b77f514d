"""With a library's unwind data hidden, the rules that its code gives are the written ones."""
import re
from bisect import bisect_left
from collections import Counter, namedtuple

import pytest

from support import libunwinds
from support.commands import output_of

Rule = namedtuple("Rule", "kind cfa rbp rbx")
FROM_RSP, FROM_RBP, MISSING = 0, 1, 6
EVERY_NTH_INSTRUCTION = 23


def code_of(library):
    """Without the assembly whose own rules are wrong: it pushes, and they never say so."""
    listing = output_of("objdump", "-d", "--no-show-raw-insn", "-j", ".text", library)
    code = [(int(address, 16), text)
            for address, text in re.findall(r"^ +([0-9a-f]+):\t(.*)", listing, re.MULTILINE)]
    tables = output_of("readelf", "--debug-dump=frames-interp,no-follow-links", library)
    for ends in re.findall(r"pc=(\w+)\.\.(\w+)\n\n", tables):
        first, last = (bisect_left(code, (int(end, 16),)) for end in ends)
        if any(text.startswith("push") for _, text in code[first:last]):
            del code[first:last]
    return code


def verdict(written, ours, lately):
    if ours.kind == MISSING:
        return "refused"
    if (written.kind, ours.kind) == (FROM_RBP, FROM_RSP):
        return "by rsp"  # which serves as well, but the written rule does not say how
    if (written.kind, written.cfa) != (ours.kind, ours.cfa):
        return "wrong"
    for name in ("rbp", "rbx"):
        theirs, mine = getattr(written, name), getattr(ours, name)
        # After the push and after the pop, both the register and the slot hold the value.
        if mine not in (theirs, 0) and not (theirs == 0 and f"push   %{name}" in lately):
            return "wrong"
    return "right"


@pytest.mark.parametrize("returns", [True, False], ids=["return addresses", "instructions"])
@pytest.mark.parametrize(("name", "least_right"), [("libc.so.6", 0.9), ("libstdc++.so.6", 0.7)])
def test_rules_from_code_equal_the_written_ones(build, name, least_right, returns):
    library = output_of("g++", f"-print-file-name={name}").strip()
    code = code_of(library)
    if returns:
        places = [at for at in range(1, len(code)) if code[at - 1][1].startswith("call")]
    else:
        places = [at for at in range(0, len(code), EVERY_NTH_INSTRUCTION)
                  if not re.search(r"nop|xchg +%ax,%ax", code[at][1])]
    lines = output_of(build / "tests/unit/recorder/compare_rules", libunwinds.built_with(), library,
                      input="".join(f"{code[at][0]:x} {returns:d}\n" for at in places))
    counts, wrong = Counter(), []
    for at, line in zip(places, lines.splitlines(), strict=True):
        numbers = [int(word) for word in line.split()]
        written, ours = Rule(*numbers[:4]), Rule(*numbers[4:])
        if written.kind in (FROM_RSP, FROM_RBP):
            found = verdict(written, ours, [text for _, text in code[at - 16:at]])
            counts[found] += 1
            if found == "wrong":
                wrong.append(f"{code[at][0]:x}: {line}")
    print(f"\nFIGURE {name}, {'return addresses' if returns else 'instructions'}: {dict(counts)}")
    # What cleans up after an exception may end in a call of `_Unwind_Resume` that looks like any
    # other, and run on into the same for another function.
    assert len(wrong) <= counts.total() / 2000, "\n".join(wrong)
    assert counts["right"] > least_right * counts.total() > 5000
