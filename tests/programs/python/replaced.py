"""Makes code afresh and frees it, so that one address holds different functions in turn."""
import os
import sys
import time
import types


def repeat(count, function):
    for _ in range(count):
        function()


def named(name):
    names = {"co_name": name, **({"co_qualname": name} if sys.version_info >= (3, 11) else {})}
    return types.FunctionType(repeat.__code__.replace(**names), globals())


def run_cell(name):
    scope = {"time": time}
    exec(f"""def {name}():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        for _ in range(1000): pass
{name}()""", scope)
    scope.clear()


if sys.argv[1] == "cells":
    for number in range(8):
        run_cell(f"cell_{number}")
else:
    while time.thread_time() < 1:
        named("usual")(20_000, int)
        named("brief")(300, os.getppid)
