"""What recording adds to a call and to a process's start, with jemalloc shared and linked in."""
from measure import parser_for, print_row, timed, workload_folder

LINKS: dict[str, list[str]] = {
    "glibc": [],
    "shared": ["-ljemalloc"],
    "linked": ["-l:libjemalloc_pic.a", "-lm"],
}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--pairs", type=int, default=10_000_000, help="calls of malloc and free")
    parser.add_argument("--processes", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with workload_folder() as folder:

        def added_seconds(command: list[str], *flags: str) -> float:
            record = [args.memreel, "record", "-o", "t.reel"] + list(flags) + ["--"] + command
            alone, recorded = (
                min(timed(line, folder)[0] for _ in range(args.rounds)) for line in (command, record)
            )
            return recorded - alone

        for name, libraries in LINKS.items():
            timed(["gcc", "-O2", "-fno-builtin", "pairs.c", "-o", name, *libraries], folder)
            loop = [f"./{name}", str(args.pairs)]
            starts = ["sh", "-c", f"for _ in $(seq {args.processes}); do ./{name} 1; done"]
            row = {
                "call_ns": added_seconds(loop) / (2 * args.pairs) * 1e9,
                "sampled_call_ns": added_seconds(loop, "--sample", "512k") / (2 * args.pairs) * 1e9,
                "process_ms": added_seconds(starts) / args.processes * 1e3,
            }
            print_row(name, row)


if __name__ == "__main__":
    main()
