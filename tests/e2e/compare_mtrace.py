"""Checks that a stream or .mtrace file exports to the records of a given .mtrace file, table indices aside.

Usage: compare_mtrace.py MEMREEL INPUT EXPECTED.mtrace
"""
import subprocess
import sys
import tempfile
from itertools import zip_longest
from pathlib import Path

import memtrace_format as mt

FOOTER_FIELDS = "platform pointer_size last_ticks ticks_per_second marks modules anchor executable".split()


def main(memreel, source, expected):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([memreel, "import", source, "-o", f"{folder}/t.reel"], check=True)
        export = [memreel, "export", f"{folder}/t.reel", "--format", "mtrace"]
        got = mt.File(subprocess.run(export, check=True, stdout=subprocess.PIPE).stdout)
    want = mt.File(Path(expected).read_bytes())
    got.replay()
    pairs = [*zip_longest(got.records, want.records)]
    pairs += [((name, getattr(got, name)), (name, getattr(want, name))) for name in FOOTER_FIELDS]
    for ours, theirs in pairs:
        if ours != theirs:
            sys.exit(f"exported {ours}\nexpected {theirs}")
    print(f"{len(want.records)} records are equal")


if __name__ == "__main__":
    main(*sys.argv[1:])
