"""Shows that `--keep-size` and `--keep-time` bound the disk and the collector's memory.

The workload makes new stacks, scopes, marks and thread names without end, and is snapshotted all along.
Each row gives the highest figures in one tenth of the run, which should level off.
"""
import contextlib
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import WORKLOADS, parser_for, print_row, query

POLL_SECONDS = 0.01
PARTS = 10
MIB = 2**20


def disk_bytes(pid: int, folder: Path) -> int:
    """The collector's open files in the folder. The next trace has no name, so `du` would miss it."""
    sizes = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            if link.readlink().parent == folder:
                status = link.stat()
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def own_memory_bytes(pid: int) -> int:
    """Without the rings, which the program shares."""
    match = re.search(r"^RssAnon:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text(), re.M)
    return int(match[1]) * 1024 if match else 0


def follow(command: list[str], folder: Path) -> list[tuple[int, int]]:
    readings = []
    with subprocess.Popen(command, cwd=folder) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError):
                readings.append((disk_bytes(process.pid, folder), own_memory_bytes(process.pid)))
            time.sleep(POLL_SECONDS)
    if process.returncode:
        sys.exit(f"{' '.join(command)} exited {process.returncode}")
    return readings


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--events", type=float, default=1e9)
    parser.add_argument("--live", type=float, default=1e5, help="blocks")
    parser.add_argument("--keep-mib", type=int, default=64)
    parser.add_argument("--keep-time", help="a duration, in place of the size")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "endless")
        include = f"-I{WORKLOADS.parents[1] / 'include'}"
        subprocess.run(
            ["g++", "-std=c++20", "-O2", "-g", "-pthread", include, WORKLOADS / "endless.cpp", "-o", program],
            check=True,
        )
        folder = Path(scratch, "traces").resolve()
        folder.mkdir()
        limit = (
            ["--keep-time", args.keep_time] if args.keep_time else ["--keep-size", str(args.keep_mib * MIB)]
        )
        record = [args.memreel, "record", "-o", "t.reel", "--snapshot", "every:2s,exit", *limit, "--"]
        readings = follow([*record, str(program), str(int(args.live)), str(int(args.events))], folder)
        for part in range(PARTS):
            if some := readings[len(readings) * part // PARTS : len(readings) * (part + 1) // PARTS]:
                disk, memory = max(reading[0] for reading in some), max(reading[1] for reading in some)
                print_row(f"tenth {part + 1}", {"disk_mib": disk / MIB, "collector_mib": memory / MIB})
        info = query(args.memreel, folder, "info", "t.reel")
        if (
            not info["complete"]
            or info["events"] < args.events
            or not query(args.memreel, folder, "verify", "t.reel")["sound"]
        ):
            sys.exit(f"the trace is incomplete or unsound: it has {info['events']} events")
        kept = {
            "events": info["events"],
            "seconds": info["seconds"],
            "kept_seconds": info["seconds"] - info["first_seconds"],
        }
        print_row("trace", {**kept, "mib": info["trace_bytes"] / MIB})
        if not args.keep_time:
            print(
                f"most disk: {max(disk for disk, _ in readings) / (args.keep_mib * MIB):.2f} times the size"
            )


if __name__ == "__main__":
    main()
