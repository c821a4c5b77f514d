"""Three threads wait for half a second, each in a way of its own."""
import os
import queue
import threading
import time

jobs = queue.Queue()
reading, writing = os.pipe()


def await_job():
    jobs.get()


def await_byte():
    os.read(reading, 1)


def nap():
    time.sleep(0.5)


for function in (await_job, await_byte):
    threading.Thread(target=function).start()
nap()
jobs.put(0)
os.write(writing, b"!")
