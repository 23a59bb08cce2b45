"""The pauses of an attach and a detach, as the program sees them, and its speed and size afterwards."""
import signal
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from measure import parser_for, print_row, timed, workload_folder

PIPE = subprocess.PIPE


class Seen(NamedTuple):
    stall_ms: float
    call_ns: float
    resident_kib: float


def measure(memreel: str, folder: Path, threads: int, seconds: float) -> dict[str, float]:
    with subprocess.Popen(
        ["./stalls", str(threads)], cwd=folder, stdin=PIPE, stdout=PIPE, text=True
    ) as program:

        def ask(after: float = 0) -> Seen:
            assert program.stdin and program.stdout
            time.sleep(after)
            print(file=program.stdin, flush=True)
            return Seen(*map(float, program.stdout.readline().split()))

        def attach_and_detach() -> tuple[Seen, Seen]:
            # Sampled, so that the program never waits for the collector, and all that it sees is the pauses.
            command = [memreel, "record", "-p", str(program.pid), "--sample", "512k", "-o", "t.reel"]
            with subprocess.Popen(command, cwd=folder, stderr=PIPE, text=True) as recording:
                assert recording.stderr
                said = recording.stderr.readline()
                assert "attached to" in said, said
                attaching = ask()
                recording.send_signal(signal.SIGTERM)
                recording.communicate()
            return attaching, ask()

        ask()
        before = ask(seconds)
        first, detach = attach_and_detach()
        after = ask(seconds)
        again, _ = attach_and_detach()
    return {
        "first_attach_ms": first.stall_ms,
        "next_attach_ms": again.stall_ms,
        "detach_ms": detach.stall_ms,
        "stall_without_ms": before.stall_ms,
        "time_after_detach": after.call_ns / before.call_ns,
        "kib_after_detach": after.resident_kib - before.resident_kib,
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument(
        "--threads", type=int, nargs="+", default=[0, 16, 256], help="idle threads in the program"
    )
    parser.add_argument(
        "--seconds", type=float, default=0.5, help="for which the program's speed is measured"
    )
    options = parser.parse_args()
    with workload_folder() as folder:
        timed(["gcc", "-O2", "-pthread", "stalls.c", "-o", "stalls"], folder)
        for threads in options.threads:
            rounds = [
                measure(options.memreel, folder, threads, options.seconds) for _ in range(options.rounds)
            ]
            medians = {key: statistics.median(each[key] for each in rounds) for key in rounds[0]}
            worst = max(each["first_attach_ms"] for each in rounds)
            print_row(f"{threads} idle threads", {**medians, "worst_first_attach_ms": worst})


if __name__ == "__main__":
    main()
