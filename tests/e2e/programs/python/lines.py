"""Holds objects of many kinds, each from a line of its own. With `trace`, prints tracemalloc's totals."""
import collections
import json
import os
import sys
import tracemalloc


class Row:
    def __init__(self, number):
        self.name = "row %d" % number


def build():
    texts = [str(number) * 3 for number in range(20000)]
    table = {number: float(number) for number in range(1000, 21000)}
    rows = [Row(number) for number in range(10000)]
    buffers = [bytearray(size) for size in range(400, 700)]
    queue = collections.deque(bytes(number % 600) for number in range(5000))
    grown = [[*range(number % 90)] + [1] for number in range(3000)]
    return texts, table, rows, buffers, queue, grown


if "trace" in sys.argv:
    tracemalloc.start()
kept = build()
if "trace" in sys.argv:
    totals = (
        tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, __file__)]).statistics("lineno")
    )
    tracemalloc.stop()
    print(json.dumps({total.traceback[0].lineno: total.size for total in totals}), flush=True)
os._exit(0)
