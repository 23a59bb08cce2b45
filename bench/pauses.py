"""The longest wait in malloc or free, in milliseconds, while a heap grows, churns and falls.

The first row is the program alone, and shows what the machine adds by itself. Each figure is the least of the
rounds, as a pause of the collector's comes back in every round and the machine's does not.
"""
from measure import parser_for, print_row, timed, workload_folder

PHASES = ["growing", "steady", "falling"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--blocks", type=float, default=3e7)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("cases", nargs="*", help="all by default")
    args = parser.parse_args()
    blocks = int(args.blocks)

    def recorded(*options: str) -> list[str]:
        return [args.memreel, "record", "-o", "t.reel", *options, "--"]

    # What runs the program, its blocks, and the bits of its number of stacks.
    cases: dict[str, tuple[list[str], int, int]] = {
        "alone": ([], blocks, 0),
        "recorded": (recorded(), blocks, 0),
        "many-stacks": (recorded(), blocks // 10, 18),
        "max-size": (recorded("--max-size", "100GiB"), blocks // 3, 0),
        "slow-disk": (["env", "LD_PRELOAD=./slow_disk.so", *recorded()], blocks // 3, 0),
        "keep-size": (recorded("--keep-size", str(max(2 * blocks, 2**20))), blocks // 6, 0),
        "keep-time": (recorded("--keep-time", "1s"), blocks // 6, 0),
    }
    with workload_folder() as folder:
        timed(["gcc", "-O2", "-g", "waits.c", "-o", "waits"], folder)
        timed(["gcc", "-O2", "-shared", "-fPIC", "slow_disk.c", "-o", "slow_disk.so"], folder)
        for name in args.cases or cases:
            prefix, count, bits = cases[name]
            command = [*prefix, "./waits", str(count), str(bits)]
            rounds = [timed(command, folder)[1].split() for _ in range(args.rounds)]
            longest = {phase: min(float(row[i]) for row in rounds) for i, phase in enumerate(PHASES)}
            print_row(name, {"blocks": count, **longest})


if __name__ == "__main__":
    main()
