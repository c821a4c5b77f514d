"""calling_back.py LIBRARY SLEEPS: each region's master makes, runs and frees code meanwhile."""
import ctypes
import sys
import time
import types

library = ctypes.CDLL(sys.argv[1])
TABLE = "co_linetable" if sys.version_info >= (3, 10) else "co_lnotab"


def model():
    for _ in range(600):
        pass


@ctypes.CFUNCTYPE(None)
def callback():
    for _ in range(4):
        # So large that the C library gives its memory back.
        table = getattr(model.__code__, TABLE) + bytes(140_000)
        code = model.__code__.replace(co_name=f"made_at_{time.monotonic_ns()}", **{TABLE: table})
        types.FunctionType(code, globals())()


def caller():
    end = time.monotonic() + 1
    while time.monotonic() < end:
        library.region(callback, int(sys.argv[2]))


caller()
