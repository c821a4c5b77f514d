"""Shares its time between the kernel, brief bursts of a helper and long runs of the same helper.
Prints the CPU time of the last two."""
import asyncio
import os
import time

spent = {"bursts": 0.0, "long_runs": 0.0}
end = time.monotonic() + 3


def helper(name, steps):
    begin = time.thread_time()
    for step in range(steps):
        step * step
    spent[name] += time.thread_time() - begin


async def bursts():
    while time.monotonic() < end:
        await asyncio.sleep(0.002)
        helper("bursts", 10_000)


async def long_runs():
    while time.monotonic() < end:
        await asyncio.sleep(0.04)
        helper("long_runs", 400_000)


async def in_kernel():
    while time.monotonic() < end:
        await asyncio.sleep(0.04)
        os.urandom(4_000_000)


async def main():
    await asyncio.gather(bursts(), long_runs(), in_kernel())


asyncio.run(main())
print(*spent.values())
