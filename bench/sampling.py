"""What `record --sample 512k` adds to real programs: wall time, from the fastest of the rounds, and
processor time, from the samples of one run, which a noisy machine disturbs less.
"""
from measure import parser_for, print_row, profiled, timed, workload_folder, workloads


def processor_shares(lines: list[str]) -> dict[str, float]:
    samples = [line for line in lines if "PERF_RECORD" not in line]
    recorder = sum("libmemreel-recorder" in line for line in samples)
    collector = sum(line.split()[0] == "memreel" for line in samples)
    program = len(samples) - recorder - collector
    return {"recorder_percent": 100 * recorder / program, "collector_percent": 100 * collector / program}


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
            row = {"native_s": native, "wall_percent": 100 * (sampled / native - 1)}
            print_row(name, row | processor_shares(profiled(record + command, folder, env)))


if __name__ == "__main__":
    main()
