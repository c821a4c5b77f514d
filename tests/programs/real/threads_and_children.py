"""Threads that contend for the interpreter, a pool of forked workers, and subprocesses."""
import hashlib
import json
import multiprocessing
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor


def digest(seed):
    text = json.dumps([{"n": n * seed, "s": str(n)} for n in range(15_000)]).encode()
    return hashlib.sha256(zlib.compress(text)).hexdigest()


def ask_child(seed):
    return subprocess.check_output([sys.executable, "-c", f"print(sum(range({seed} * 100000)))"])


if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        print(pool.map(digest, range(4)))
    with ThreadPoolExecutor(4) as threads:
        print(list(threads.map(digest, range(4))), list(threads.map(ask_child, range(4))))
