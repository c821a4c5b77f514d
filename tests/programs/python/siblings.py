"""Each routine of libc is called from one line. Its neighbours leave pointers to their own lines
on the interpreter's native stack, and their frames lie at the same address."""
import os
import time

NUMBERS = list(range(2000))


def goes_on():
    return time.thread_time() < 0.7 and sum(NUMBERS)


def ask():
    for _ in range(100):
        os.getppid()
    len(sorted(NUMBERS))
    for _ in range(100):
        os.getuid()


def ask_again():
    for _ in range(100):
        os.getegid()


while goes_on():
    ask()
    ask_again()
