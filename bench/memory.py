"""Measures the peak resident memory of `memreel record` itself, without the program's.

It should follow the live blocks, not the events: the two steady rows should be about equal.
"""
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import WORKLOADS, parser_for, print_row

SOURCE = WORKLOADS / "live_set.cpp"
POLL_SECONDS = 0.005

# Live blocks and events of each run.
RUNS = {
    "baseline": (1, 1),
    "many-live": (10**7, 10**7),
    "steady-short": (10**5, 10**7),
    "steady-long": (10**5, 10**8),
}


def peak_resident_bytes(command: list[str]) -> int:
    """Polls the kernel's high-water mark, because wait4's figure would include the program."""
    peak = 0
    with tempfile.TemporaryFile("w+") as errors, subprocess.Popen(command, stderr=errors) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            if match := re.search(r"^VmHWM:\s*(\d+) kB", status, re.M):
                peak = int(match[1]) * 1024
            time.sleep(POLL_SECONDS)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{' '.join(command)} exited {process.returncode}: {errors.read().strip()[-300:]}")
    return peak


def measure(memreel: str, program: Path, blocks: int, events: int) -> dict[str, float]:
    trace = program.with_suffix(".reel")
    record = [memreel, "record", "-o", str(trace), "--", str(program), str(blocks), str(events)]
    peak = peak_resident_bytes(record)
    info = json.loads(subprocess.check_output([memreel, "info", trace, "--json"]))
    if not info["complete"] or info["events"] < events:
        sys.exit(f"the trace is incomplete: it has {info['events']} events of {events}")
    return {"live_blocks": blocks, "events": info["events"], "peak_mib": peak / 2**20}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()

    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "live_set")
        subprocess.run(["g++", "-std=c++20", "-O2", "-g", SOURCE, "-o", program], check=True)
        for name, (blocks, events) in RUNS.items():
            rows[name] = measure(args.memreel, program, blocks, events)
            if not args.json:
                print_row(name, rows[name])
    if args.json:
        print(json.dumps(rows))
        return
    added = (rows["many-live"]["peak_mib"] - rows["baseline"]["peak_mib"]) * 2**20
    growth = rows["steady-long"]["peak_mib"] / rows["steady-short"]["peak_mib"]
    print(f"bytes per live block, above the baseline: {added / rows['many-live']['live_blocks']:.1f}")
    print(f"memory for ten times the events: {growth:.2f} times")


if __name__ == "__main__":
    main()
