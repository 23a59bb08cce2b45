"""Holds one block of a size of its own in each shape of stack, and prints what sys._getframe says of each."""
import asyncio
import json
import os
import sys
import threading

import native

kept = []
expected = {}


def note(size):
    frame, lines = sys._getframe(1), []
    while frame:
        lines.insert(0, [frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno])
        frame = frame.f_back
    expected[size] = lines
    return size


def hold(size):
    kept.append(native.allocate(note(size)))


class Loader:
    @staticmethod
    def read():
        def inner():
            hold(1001)

        inner()


def generator():
    yield
    hold(1002)
    yield


def delegate():
    yield from generator()


async def coroutine():
    await asyncio.sleep(0)
    hold(1003)


async def awaiter():
    await coroutine()


def without_gil():
    kept.append(native.allocate_without_gil(note(1004)))


def called_back():
    native.call(lambda: native.call(lambda: hold(1005)))


def recurse(depth):
    return recurse(depth - 1) if depth else hold(1006)


def thrown_into():
    try:
        yield
    except KeyError:
        hold(1007)
        yield


class Initialised:
    def __init__(self):
        hold(1008)


def größe_表():
    hold(1009)


Loader.read()
list(delegate())
asyncio.run(awaiter())
thread = threading.Thread(target=without_gil)
thread.start()
thread.join()
called_back()
recurse(300)
waiting = thrown_into()
next(waiting)
waiting.throw(KeyError())
Initialised()
größe_表()
# Each of these code objects takes the address of the one before.
for number in range(20):
    exec(compile("\n" * number + f"hold({2000 + number})", f"made{number}.py", "exec"))
# Its line table needs many records.
exec(compile("a = 1\n" * 5000 + "hold(1010)", "long.py", "exec"))
native.allocate_on_own_thread(1011)
print(json.dumps(expected), flush=True)
os._exit(0)
