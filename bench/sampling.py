"""The time that `record --sample 512k` adds to real programs: the median over pairs of runs."""
import statistics

from measure import parser_for, timed, workload_folder, workloads


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    record = [args.memreel, "record", "--sample", "512k", "-o", "t.reel", "--"]
    with workload_folder() as folder:
        for name in ["python", "sqlite", "clang"]:
            command, env = workloads()[name]["run"], workloads()[name].get("env")
            pairs = [
                (timed(command, folder, env)[0], timed(record + command, folder, env)[0])
                for _ in range(args.rounds)
            ]
            added = [sampled / native - 1 for native, sampled in pairs]
            low, median, high = statistics.quantiles(added)
            print(f"{name}: {median:+.1%}, with quartiles {low:+.1%} and {high:+.1%}", flush=True)


if __name__ == "__main__":
    main()
