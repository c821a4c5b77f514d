"""Writes a small table in each of Go's formats into a folder, for go_reader to start from. A real
one is too large for a fuzzer to get far in."""
import struct
import sys
from pathlib import Path

MAGICS = {2: 0xfffffffb, 16: 0xfffffffa, 18: 0xfffffff0, 20: 0xfffffff1}
# push %rbp; mov %rsp, %rbp; mov %rax, %rsp; call *%rbx; mov %rbp, %rsp; pop %rbp; ret
CODE = bytes.fromhex("55 4889e5 4889c4 ffd3 4889ec 5d c3")
# Where each part lies.
NAMES, FILES, UNITS, VALUES, TREE, TEXT, FIELDS = 96, 160, 176, 192, 224, 256, 288


def seed(release, name):
    table = bytearray(400)

    def put(place, layout, *values):
        struct.pack_into("<" + layout, table, place, *values)

    oldest, address = release == 2, "I" if release >= 18 else "Q"
    names, values, files = (NAMES, VALUES, FILES) if oldest else (0, 0, 0)
    put(0, "I4BQ", MAGICS[release], 0, 0, 1, 8, 1)
    if oldest:
        put(16, "QQQI", TEXT, FIELDS, TEXT + len(CODE), UNITS)
    else:
        put(24 if release == 16 else 32, "5Q", NAMES, UNITS, FILES, VALUES, 72)
        put(72, "3" + address, TEXT, FIELDS - 72, TEXT + len(CODE))
    put(NAMES, "64s", b"first\0inlined\0" + name)
    put(FILES, "8s", b"a.go")
    put(UNITS, "I", files)
    heights, zero = bytes([2, 1, 16, 12, 15, 1, 0]), bytes([2, 14, 0])
    inlined = bytes([0, 4, 2, 10])
    put(VALUES + 1, "16s", heights + zero + inlined)
    put(TREE + (4 if release == 20 else 12), "II", names + 6, 1)
    put(TEXT, "16s", CODE)
    fields = [names + 14, 0, 0, values + 1, values + 8, values + 8, 3,
              *[0] * {2: 0, 16: 1, 18: 1, 20: 2}[release], 5 << 24, 0, 0, values + 11]
    put(FIELDS, f"{address}{len(fields)}I", TEXT, *fields)
    data = FIELDS + struct.calcsize(f"<{address}{len(fields)}I")
    put(data if release >= 18 else -(-data // 8) * 8, "5" + address, *[TREE] * 5)
    return table


if __name__ == "__main__":
    for release in MAGICS:
        for name in ("f", "systemstack", "asmcgocall", "newstack", "cgocallback", "mcall"):
            Path(sys.argv[1], f"{release}-{name}").write_bytes(
                seed(release, b"runtime." + name.encode()))
