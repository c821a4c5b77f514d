"""Waits for a lock many times, and briefly."""
import threading

ping, pong = threading.Semaphore(0), threading.Semaphore(0)


def answer():
    for _ in range(3000):
        ping.acquire()
        pong.release()


def ask():
    for _ in range(3000):
        ping.release()
        pong.acquire()


threading.Thread(target=answer).start()
ask()
