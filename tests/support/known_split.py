"""A recording whose costs are known by construction, for every reader of our exports.

First half-second:  `app` runs main > solve > dot (inlined) for 300 ms, then solve for 200 ms,
                    while `worker` is blocked in run > wait.
Second half-second: `app` is blocked in main > wait, while `worker` runs run > dot for 100 ms
                    and is runnable there for 400 ms.
"""
from support.reading import MS
from support.synthetic_recording import (BLOCKED, RUNNABLE, RUNNING, VOLUNTARY_SWITCHES, Function,
                                         Sample, write_recording)

MAIN, SOLVE, RUN = Function(b"main"), Function(b"solve(Grid&)"), Function(b"run")
DOT = Function(b"dot", b"/src/vector.h")
WAIT = Function(b"wait", b"/src/wait.c", b"/lib/libwait.so")
NOTE = "Something could not be seen."


def every_4_ms(stack, start, end, state, thread):
    return [Sample(stack, 4 * MS, state, thread, time * MS)
            for time in range(start + 4, end + 1, 4)]


def write_known_split(path):
    samples = (every_4_ms([(MAIN,), (SOLVE, DOT)], 0, 300, RUNNING, 0)
               + every_4_ms([(MAIN,), (SOLVE,)], 300, 500, RUNNING, 0)
               + every_4_ms([(RUN,), (DOT,)], 500, 600, RUNNING, 1)
               + every_4_ms([(RUN,), (DOT,)], 600, 1000, RUNNABLE, 1)
               + [Sample([(RUN,), (WAIT,)], 500 * MS, BLOCKED, 1, 500 * MS),
                  Sample([(MAIN,), (WAIT,)], 500 * MS, BLOCKED, 0, 1000 * MS),
                  Sample([(MAIN,), (WAIT,)], 7, VOLUNTARY_SWITCHES, 0, 1000 * MS)])
    return write_recording(path, samples, switches=True, workers=[b"worker"], notes=[NOTE.encode()])
