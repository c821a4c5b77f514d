"""Makes, runs and frees one function after another, so that they take turns at the same addresses.
Function N lies in file N, on line N % 7 + 1, and is called only by the caller of N's parity."""
import time


def even(function):
    function()


def odd(function):
    function()


number = 1000
while time.process_time() < 0.5:
    number += 1
    names = {}
    source = "\n" * (number % 7) + f"def f{number}(): sum(range(30000))"
    exec(compile(source, f"<{number}>", "exec"), names)
    (odd if number % 2 else even)(names.pop(f"f{number}"))
