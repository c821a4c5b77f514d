"""Has the frames read at every machine instruction of each way to call and return.

Prints as JSON the stacks that a tracer saw, and then what was read.
"""
import ctypes
import json
import sys

probe = ctypes.PyDLL(sys.argv[1])
start, stop = probe.start_stepping, probe.stop_stepping


def leaf(value):
    return value


def wide(value):
    a = b = c = d = e = f = g = h = value
    return leaf(a + b + c + d + e + f + g + h)


def inner():
    try:
        yield leaf(1)
    except KeyError:
        yield wide(2)


def outer():
    yield from inner()


def failing(value):
    raise ValueError(value)


async def awaited():
    return leaf(3)


async def awaiting():
    return await awaited()


class Thing:
    def __init__(self):
        self.value = leaf(4)

    def __getitem__(self, key):
        return wide(key)

    def __del__(self):
        leaf(5)


def first_caller():
    sorted([1], key=leaf)
    list(outer())
    sorted([1], key=wide)
    thrown = outer()
    next(thrown)
    thrown.throw(KeyError())
    thrown.close()


def second_caller():
    for _ in inner():
        Thing()[1]
    try:
        sorted([1], key=failing)
    except ValueError:
        wide(1)
    try:
        awaiting().send(None)
    except StopIteration:
        max([1], key=lambda value: list(map(leaf, [value])))


def work(begin, end):
    begin()
    first_caller()
    second_caller()
    end()


def trace(frame, event, argument):
    stack = []
    while frame is not None:
        stack.insert(0, getattr(frame.f_code, "co_qualname", frame.f_code.co_name))
        frame = frame.f_back
    traced.add(tuple(stack))


ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
probe.read_at_each_step(sys.version_info.minor,
                        ctypes.c_void_p(ctypes.pythonapi.PyThreadState_Get()))
traced = set()
work(start, stop)
for _ in range(200):  # the interpreter specialises what it runs often
    work(int, int)
work(start, stop)
sys.setprofile(trace)
work(int, int)
sys.setprofile(None)
print(json.dumps(list(traced)), flush=True)
probe.print_steps()
