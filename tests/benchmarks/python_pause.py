"""Runs pause.c, built as a library, under 30 different functions: python_pause.py LIBRARY."""
import ctypes
import sys

FUNCTION = """
def step_of_the_calculation_{0}(values):
    kept = [value for value in values if value is not None]
    if len(kept) > 100:
        raise ValueError("there are too many values: " + str(len(kept)))
    return step_of_the_calculation_{1}(kept)
"""


def step_of_the_calculation_0(values):
    return ctypes.CDLL(sys.argv[1]).main(3, (ctypes.c_char_p * 3)(b"pause", b"0", b"1"))


for number in range(1, 29):
    path = f"/usr/lib/python3/site-packages/calculation/part_{number // 3}.py"
    exec(compile(FUNCTION.format(number, number - 1), path, "exec"))
sys.exit(globals()["step_of_the_calculation_28"]([]))
