"""Spends its time in calls that are far briefer than a system call. Each has one true caller."""
import time


def of_left(number):
    return number + 1


def of_right(number):
    return number - 1


def left(number):
    return of_left(number)


def right(number):
    return of_right(number)


def work():
    while time.thread_time() < 0.8:
        for number in range(10_000):
            left(number)
            right(number)


work()
