"""What the shared counter of tickets costs, beside ordering events by the clock alone.

The figures are nanoseconds from one event of a thread to its next, in the fastest of the rounds. Under
"nothing" is the thread's own work.
"""
import os

from measure import parser_for, print_row, timed, workload_folder


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with workload_folder() as folder:
        timed(["g++", "-std=c++20", "-O2", "-pthread", "tickets.cpp", "-o", "tickets"], folder)
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            for steps in [0, 128]:
                fastest: dict[str, float] = {}
                for _ in range(args.rounds):
                    output = timed(["./tickets", str(threads), str(steps), str(args.events)], folder)[1]
                    for way, time in map(str.split, output.splitlines()):
                        fastest[way] = min(float(time), fastest.get(way, float("inf")))
                print_row(f"{threads} threads, {steps} steps of work", fastest)


if __name__ == "__main__":
    main()
