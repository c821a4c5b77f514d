"""How long the HTML page takes to open, and to respond, with 100,000 distinct stacks.

Usage: PYTHONPATH=tests python3 tests/benchmarks/html_page.py BUILD_FOLDER
Exits with status 1 if the page takes 2 s or more to open.
"""
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from support.browser import Page, chromium
from support.commands import export
from support.synthetic_recording import Function, Sample, write_recording

STACKS, FUNCTIONS, THREADS, RUNS, LIMIT_S = 100_000, 5000, 8, 5, 2.0
# The second callback comes only once the frame of the first has been painted.
PAINTED = ("requestAnimationFrame(() => requestAnimationFrame(() => "
           "arguments[0](performance.now())))")


def distinct_stacks():
    """Each branches off an earlier one, and goes on for up to 8 frames of its own."""
    draw = random.Random(1)
    frames = [(Function(b"solver::Stage<%d>::apply(Grid const&, double)" % n,
                        b"/src/stage%d.cpp" % (n // 20), b"/lib/lib%d.so" % (n % 4)),)
              for n in range(FUNCTIONS)]
    paths, known = [tuple(range(10))], set()
    while len(known) < STACKS:
        base = draw.choice(paths)
        path = base[:draw.randint(len(base) * 3 // 4, len(base))] + tuple(
            draw.choices(range(FUNCTIONS), k=draw.randint(1, 8)))
        known.add(path)
        paths.append(path)
    return [Sample([frames[n] for n in path], 80_000, thread=index % THREADS,
                   time=(index // THREADS + 1) * 80_000)
            for index, path in enumerate(sorted(known))]


def seconds_until_painted(page, action):
    start = time.perf_counter()
    action()
    page.driver.execute_async_script(PAINTED)
    return time.perf_counter() - start


def main():
    samples = distinct_stacks()
    with tempfile.TemporaryDirectory() as folder, chromium() as driver:
        recording = write_recording(Path(folder, "r.callsift"), samples,
                                    workers=[b"worker"] * (THREADS - 1))
        start = time.perf_counter()
        path = export(Path(sys.argv[1]).resolve(), recording, "r.html")
        depth = statistics.mean(len(sample.stack) for sample in samples)
        print(f"{len(samples):,} stacks, {depth:.0f} frames deep on average: "
              f"{path.stat().st_size / 1e6:.1f} MB, written in {time.perf_counter() - start:.2f} s")
        opened = []
        for _ in range(RUNS):
            driver.get("about:blank")
            page = Page(driver, path)
            opened.append(driver.execute_async_script(PAINTED) / 1000)
            assert page.errors() == [] and "Samples 100,000" in page.text("#facts")
        print(f"open    {statistics.median(opened):.2f} s "
              f"(median of {RUNS}; slowest {max(opened):.2f} s)")
        for name, action in [("zoom", lambda: page.click_frame(0.1, 10)),
                             ("search", lambda: page.find("#search").send_keys("7")),
                             ("range", lambda: page.select_range(0.2, 0.7)),
                             ("invert", lambda: page.press("Inverted"))]:
            print(f"{name:8}{seconds_until_painted(page, action):.2f} s")
    return statistics.median(opened) >= LIMIT_S


if __name__ == "__main__":
    sys.exit(main())
