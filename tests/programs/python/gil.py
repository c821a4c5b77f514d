"""One thread keeps the GIL for long stretches, and lets it go for others. A second wants it after
each nap, and prints by how much its naps were too long in all."""
import hashlib
import threading
import time

NAP = 0.002


def hog():
    sum(range(3_000_000))


def without_gil():
    hashlib.pbkdf2_hmac("sha256", b"word", b"salt", 50_000)


def work():
    for _ in range(15):
        hog()
        without_gil()


def victim():
    late = 0.0
    while worker.is_alive():
        begin = time.monotonic()
        time.sleep(NAP)
        late += time.monotonic() - begin - NAP
    print(late)


worker = threading.Thread(target=work, name="worker")
worker.start()
victim()
