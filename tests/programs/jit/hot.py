"""Spends its time in `innermost`, called from `middle`, called from `outermost`."""
import time


def innermost(count):
    total = 0
    for step in range(count):
        total = (total * 31 + step) & 0xFFFF
    return total


def middle():
    return innermost(10000)


def outermost():
    while time.process_time() < 1:
        middle()


outermost()
