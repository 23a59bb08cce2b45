"""The time that `record --sample 512k` adds to real programs, from the fastest of the rounds."""
from measure import parser_for, print_row, timed, workload_folder, workloads


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    record = [args.memreel, "record", "--sample", "512k", "-o", "t.reel", "--"]
    with workload_folder() as folder:
        for name in ["python", "sqlite", "clang"]:
            command, env = workloads()[name]["run"], workloads()[name].get("env")
            pairs = [
                (timed(command, folder, env)[0], timed(record + command, folder, env)[0])
                for _ in range(args.rounds)
            ]
            native, sampled = min(pair[0] for pair in pairs), min(pair[1] for pair in pairs)
            print_row(
                name,
                {"native_s": native, "sampled_s": sampled, "added_percent": 100 * (sampled / native - 1)},
            )


if __name__ == "__main__":
    main()
