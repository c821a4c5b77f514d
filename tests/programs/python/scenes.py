"""Spins in each kind of place that Python code can run in. Each time it first prints its traceback,
as a line of JSON: the file, function and line of each caller of `spin`, outermost first."""
import asyncio
import ctypes
import json
import multiprocessing
import os
import sys
import threading
import time

SECONDS = 0.04


def spin():
    stack, frame = [], sys._getframe(1)
    while frame is not None:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        stack.insert(0, [code.co_filename, name, frame.f_lineno])
        frame = frame.f_back
    os.write(1, json.dumps(stack).encode() + b"\n")
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        for _ in range(5000):
            pass
    return 0


def key(value):
    return spin()


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(left, right):
    return spin()


def through_c():
    sorted([1], key=key)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)


def inner():
    try:
        yield spin()
    except KeyError:
        yield spin()


def outer():
    yield from inner()


async def awaited():
    await asyncio.sleep(0)
    spin()


async def awaiting():
    await awaited()


class Größe:
    def __init__(self):
        self.計算()

    def 計算(self):
        𐐀()

    def __del__(self):
        spin()


def 𐐀():
    spin()


def descend(depth):
    return descend(depth - 1) if depth else spin()


def main():
    through_c()
    generator = outer()
    next(generator)
    generator.throw(KeyError())
    asyncio.run(awaiting())
    Größe()
    descend(900)
    with open("imported.py", "w") as module:
        module.write("import __main__\n\n__main__.spin()\n")
    sys.path.insert(0, os.getcwd())
    __import__("imported")
    exec(compile("\n\nspin()", "<made up>", "exec"))
    for kind in (threading.Thread, multiprocessing.get_context("fork").Process):
        worker = kind(target=key, args=[0])
        worker.start()
        worker.join()


main()
