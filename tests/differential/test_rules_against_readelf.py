"""Under each libunwind, the rule that we take from every row of a library is readelf's."""
import re
from collections import Counter
from functools import cache

import pytest

from support import libunwinds
from support.commands import output_of

ELABORATE = "elaborate 0 0 0"


def slot(cell):
    """The offset from the CFA at which a register is saved: 0 if it is not, None if it is odd."""
    if cell in ("u", "s"):  # readelf prints "u" also for a register that no rule has named yet
        return 0
    offset = int(cell[1:]) if re.fullmatch(r"c[-+]\d+", cell) else 0
    return offset if offset != 0 and offset % 8 == 0 and -1024 <= offset < 1024 else None


def rule_of(row):
    if row["ra"] == "u":
        return "root 0 0 0"
    base = re.fullmatch(r"(rsp|rbp|rbx)([-+]\d+)", row["CFA"])
    slots = [slot(row.get(name, "u")) for name in ("rbp", "rbx")]
    if not base or None in slots or row["ra"] != "c-8" or {"exp", "vexp"} & set(row.values()):
        return ELABORATE
    return f"{base[1]} {int(base[2])} {slots[0]} {slots[1]}"


@cache
def readelfs_rules(library):
    """The rule at the first and at the last byte of each row."""
    rules = {}
    text = output_of("readelf", "--debug-dump=frames-interp,no-follow-links", "--wide", library)
    for entry in re.sub(r" \(\w+\)", "", text).split("\n\n"):
        head, *table = entry.strip().splitlines() or [""]
        function = re.search(r"FDE cie=\w+ pc=\w+\.\.(\w+)", head)
        if not function or not table:
            continue
        rows = [dict(zip(table[0].split(), line.split())) for line in table[1:]]
        starts = [int(row["LOC"], 16) for row in rows] + [int(function[1], 16)]
        for row, start, end in zip(rows, starts, starts[1:]):
            if start < end:
                rules[start] = rules[end - 1] = rule_of(row)
    return rules


@pytest.mark.parametrize("version", ["built with", *libunwinds.VERSIONS])
@pytest.mark.parametrize("name", ["libc.so.6", "libstdc++.so.6"])
def test_rules_equal_readelfs(build, name, version):
    libunwind = (libunwinds.built_with() if version == "built with"
                 else libunwinds.of_version(build, version))
    library = output_of("g++", f"-print-file-name={name}").strip()
    theirs = readelfs_rules(library)
    ours = output_of(build / "tests/unit/unwinder/list_rules", libunwind, library,
                     input="".join(f"{address:x}\n" for address in theirs)).splitlines()
    kinds = Counter(rule.split()[0] for rule in ours)
    print(f"\nFIGURE {name}, libunwind {version}: {len(ours)} addresses, {dict(kinds)}")
    assert len(ours) == len(theirs) > 10_000
    assert [(hex(address), rule, our_rule)
            for (address, rule), our_rule in zip(theirs.items(), ours) if rule != our_rule] == []
