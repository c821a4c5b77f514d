"""Calls two libraries briefly and in random order, one of them from two functions. Prints the CPU
time that each of those two took."""
import hashlib
import os
import random
import time
import zlib

TEXT = os.urandom(4_000)
spent = {}


def pack_often():
    zlib.compress(TEXT)


def pack_seldom():
    zlib.compress(TEXT)


def derive():
    hashlib.pbkdf2_hmac("sha256", b"word", b"salt", 300)


def count():
    for _ in range(5_000):
        pass


while sum(spent.values()) < 1.2:
    function = random.choice([pack_often, pack_often, pack_often, pack_seldom, derive, count])
    begin = time.thread_time()
    function()
    spent[function] = spent.get(function, 0) + time.thread_time() - begin
print(spent[pack_often], spent[pack_seldom])
