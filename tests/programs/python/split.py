"""Gives one line three times the work of another, and prints the CPU time that each took."""
import random
import time


def work(rounds):
    heavy = light = 0.0
    for _ in range(rounds):
        size = random.randrange(5_000, 15_000)
        begin = time.thread_time()
        for number in range(3 * size): number * number  # noqa: E701 heavy
        middle = time.thread_time()
        for number in range(size): number * number  # noqa: E701 light
        heavy, light = heavy + middle - begin, light + time.thread_time() - middle
        if heavy + light > 0.6:
            break
    print(heavy, light)


work(1_000_000)
