"""Writes recordings with known contents. It follows docs/recording-format.md and shares no code
with callsift, so it tests that page too."""
import random
import struct
import zlib
from collections import namedtuple

HEADER = b"\x89CALLSIFT\r\n\x1a" + struct.pack("<I", 1)
RUNNING, BLOCKED, RUNNABLE, VOLUNTARY_SWITCHES, _, WAKING, HOLDING = range(7)
FUTEX, MUTEX, RWLOCK, CONDITION, SEMAPHORE, BARRIER = range(6)

Function = namedtuple("Function", "name file module", defaults=[b"/src/app.c", b"/opt/app"])
# `stack` lists physical frames from the root down; each is a tuple of functions, outermost first.
# `time` is when its weight ended, in nanoseconds of a run that lasts one second.
Sample = namedtuple("Sample", "stack weight state thread time lock count in_kernel",
                    defaults=[RUNNING, 0, 0, None, 1, False])
Machine = namedtuple("Machine", "host processor kernel cpus", defaults=[b"one", b"Z80", b"6.1", 2])
# A `status` of None is not known. Without a `machine`, it is as the first release wrote it.
Run = namedtuple("Run", "duration status signal partial machine probe failed rate arguments",
                 defaults=[10**9, 0, 0, 0, None, 0, 0, 250, ()])
Lock = namedtuple("Lock", "symbol kind address", defaults=[None])

AWKWARD_NAMES = [b"(12) x", b"(1)", b"a;b", b"line\nbreak\r", b"\x1b[31mred", b"bad\xff\xc3", b" ",
                 b"fn=(3)", b"# comment", b"f", b"f'2", b"[all]", b"???",
                 b"</script><img src=x>", b"<!--<script>", "größe 計算".encode()]


def encode(field):
    if isinstance(field, bytes):
        return encode(len(field)) + field
    return bytes([field]) if field < 128 else bytes([field & 127 | 128]) + encode(field >> 7)


def chunk(kind, entries):
    plain = b"".join(encode(b"".join(map(encode, fields))) for fields in entries)
    assert len(plain) < 128 * 1024, "one uncompressed zstd block holds no more"
    frame = (struct.pack("<IBI", 0xFD2FB528, 0xA0, len(plain))
             + (len(plain) << 3 | 1).to_bytes(3, "little") + plain)
    head = struct.pack("<III", kind, len(frame), len(plain))
    return head + struct.pack("<I", zlib.crc32(head + frame)) + frame


def index_in(table, key):
    return table.setdefault(key, len(table))


def write_recording(path, samples, switches=False, name=b"app", address=None, workers=(), notes=(),
                    children=(), started=0, run=Run()):
    """With `address`, every frame lies there and the recording ends as if its recorder died.
    `workers` names the threads after the first, and `children` those that follow, each in a
    process of its own."""
    threads = [(thread, 0) for thread in [name, *workers]]
    threads += [(thread, index + 1) for index, thread in enumerate(children)]
    modules, files, functions, locations, stacks, rows = {}, {}, {}, {}, {}, []
    locks, time = {}, 0
    for sample in samples:
        stack = None
        for frames in sample.stack:
            stack = index_in(stacks, (stack, index_in(locations, frames)))
            for function in frames:
                index_in(functions, function)
                if function.file is not None:
                    index_in(files, function.file)
                index_in(modules, function.module)
        step, time = sample.time - time, sample.time
        lock = index_in(locks, sample.lock) + 1 if sample.lock else 0
        rows.append([2 * step if step >= 0 else -2 * step - 1, sample.weight, sample.thread, stack,
                     lock, sample.count, sample.state, 0, int(sample.in_kernel)])
    tables = {
        1: [[module, b"", 0, 0, b""] for module in modules],
        2: [[10 + index, 1, name, 1, name] for index in range(len(children) + 1)],
        4: [[index, process, 10 + index, thread, 0, run.duration, run.duration, 0, 0, 0]
            for index, (thread, process) in enumerate(threads)],
        5: [[0, modules[frames[0].module] + 1, address or 0x1000 + 16 * index, b""]
            for frames, index in locations.items()],
        6: [[0 if caller is None else index - caller, location]
            for (caller, location), index in stacks.items()],
        7: [[0, lock.kind, lock.address or 0x7000 + 64 * index, 0, 0]
            for lock, index in locks.items()],
        8: rows,
        10: [[note] for note in notes],
    }

    def place(function, line):
        return (0, 0) if function.file is None else (files[function.file] + 1, line)

    ending = {
        11: [[file] for file in files],
        12: [[f.name, modules[f.module] + 1, *place(f, 10)] for f in functions],
        13: [[len(frames)] + [n for f in frames for n in (functions[f], *place(f, 12))]
             for frames in locations],
        14: [[lock.symbol] for lock in locks],
        15: [[]],
        16: [[1 + len(run.arguments), name, *run.arguments, started, run.duration, run.rate, 1,
              int(switches), 1, int(run.status is not None), 2 * (run.status or 0), 0, 0, 0,
              *([0, run.signal, run.partial, *run.machine, run.probe, run.failed]
                if run.machine else [])]],
    }
    if address is None:
        tables.update(ending)
    path.write_bytes(HEADER + b"".join(chunk(kind, entries[first:first + 500])
                                       for kind, entries in tables.items()
                                       for first in range(0, len(entries), 500)))
    return path


def kernel_stack(text):
    """`vfs_read ext4_read@ext4`: the second is in that loadable module."""
    words = [word.encode().partition(b"@") for word in text.split()]
    return [(Function(name + b"_[k]", None, b"[kernel:%s]" % module if module else b"[kernel]"),)
            for name, _, module in words]


def random_recursive_samples(seed, states=(RUNNING,)):
    """Few functions on deep stacks, so nearly every stack is recursive, through inlining too."""
    draw = random.Random(seed)
    functions = [Function(b"f%d" % n, b"/src/file%d.c" % (n % 3)) for n in range(7)]
    return [Sample([tuple(draw.choices(functions, k=draw.choice([1, 1, 2, 3])))
                    for _ in range(draw.randint(1, 8))],
                   draw.randint(1, 5_000_000), draw.choice(states))
            for _ in range(60)]


def awkward_samples():
    """Each awkward name as a function, a file and a module, under a recursive `f`."""
    return [Sample([(Function(b"f"),), (Function(b"f"),), (function,)], 1_000_000)
            for name in AWKWARD_NAMES
            for function in (Function(name), Function(b"g", name, name))]
