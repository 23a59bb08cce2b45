"""Measures `memreel import` on MemTrace streams: its growth, its rate and the size of its traces.

Each workload is recorded with the stacks of frees, which MemTrace's client sends too. The trace is
exported as an .mtrace file, and that is turned into the stream that a client would have sent. So the
collector and the import handle the same events. Times are the processor time of memreel itself, without
the recorded program's: the least of the rounds.
"""
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import WORKLOADS, parser_for, print_row

RECORDED = {
    "churn": ["./churn", "500000", "1"],
    "churn-x10": ["./churn", "5000000", "1"],
    "python": ["/usr/bin/python3", str(WORKLOADS / "objects.py")],
    "sqlite": ["sqlite3", ":memory:", f".read '{WORKLOADS / 'index.sql'}'"],
}
DISTINCT = {"distinct": 200_000, "distinct-x10": 2_000_000}
ENV = {**os.environ, "PYTHONMALLOC": "malloc"}

Row = dict[str, float]


class Bench:
    def __init__(self, memreel: str, folder: Path, rounds: int) -> None:
        self.memreel = memreel
        self.folder = folder
        self.rounds = rounds
        for program in ("churn", "memtrace_stream"):
            self.run(
                "g++", "-std=c++20", "-O2", "-g", "-pthread", str(WORKLOADS / f"{program}.cpp"), "-o", program
            )

    def run(self, *command: str) -> bytes:
        done = subprocess.run(command, cwd=self.folder, env=ENV, capture_output=True)
        if done.returncode:
            sys.exit(f"{' '.join(command)} exited {done.returncode}: {done.stderr.decode()[-300:]}")
        return done.stdout

    def cpu_seconds(self, *arguments: str) -> float:
        """Of memreel's own threads. A zombie still has the figure, and wait4's would include the program."""
        command = [self.memreel, *arguments]
        with tempfile.TemporaryFile("w+") as output:
            with subprocess.Popen(command, cwd=self.folder, env=ENV, stdout=output, stderr=output) as process:
                os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
                fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
            if process.returncode:
                output.seek(0)
                sys.exit(f"{' '.join(command)} exited {process.returncode}: {output.read()[-300:]}")
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def fastest(self, *arguments: str) -> float:
        return min(self.cpu_seconds(*arguments) for _ in range(self.rounds))

    def info(self, trace: str) -> Row:
        info: Row = json.loads(self.run(self.memreel, "info", trace, "--json"))
        return info

    def imported(self, *stream: str) -> Row:
        (self.folder / "stream").write_bytes(self.run("./memtrace_stream", *stream))
        seconds = self.fastest("import", "stream", "-o", "imported.reel")
        events = self.info("imported.reel")["events"]
        return {"events": events, "import_s": seconds, "import_mevents_s": events / seconds / 1e6}

    def recorded(self, command: list[str]) -> Row:
        seconds = self.fastest(
            "record", "--free-stacks", "--no-python", "-o", "recorded.reel", "--", *command
        )
        self.run(self.memreel, "export", "recorded.reel", "--format", "mtrace", "-o", "t.mtrace")
        row = self.imported("replay", "t.mtrace")
        before, after = self.info("recorded.reel"), self.info("imported.reel")
        if any(before[key] != after[key] for key in ("allocations", "peak_bytes", "anomalies")):
            sys.exit(f"the import of {command} differs from its recording")
        row["record_mevents_s"] = before["events"] / seconds / 1e6
        row["import_over_record"] = row["import_mevents_s"] / row["record_mevents_s"]
        row["times_smaller"] = (self.folder / "t.mtrace").stat().st_size / after["trace_bytes"]
        return row


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()

    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.memreel, Path(scratch), args.rounds)
        for name in [*RECORDED, *DISTINCT]:
            rows[name] = (
                bench.recorded(RECORDED[name])
                if name in RECORDED
                else bench.imported("distinct", str(DISTINCT[name]))
            )
            if not args.json:
                print_row(name, rows[name])
    if args.json:
        print(json.dumps(rows))
        return
    for name, what in (("churn", "events"), ("distinct", "distinct addresses")):
        growth = rows[f"{name}-x10"]["import_s"] / rows[name]["import_s"]
        print(f"time for ten times the {what}: {growth:.1f} times")


if __name__ == "__main__":
    main()
