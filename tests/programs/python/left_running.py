"""Ends while threads that have released the GIL still run, so their frames are freed under them."""
import hashlib
import threading
import time


def descend(depth):
    return descend(depth - 1) if depth else hashlib.pbkdf2_hmac("sha256", b"a", b"b", 10**9)


for _ in range(3):
    threading.Thread(target=descend, args=[500], daemon=True).start()
while time.process_time() < 0.2:
    time.sleep(0.01)
