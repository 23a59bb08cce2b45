"""What `record --sample 512k` adds to real programs, beside jemalloc's own profiler at the same rate.

Wall time is from the fastest of the rounds. Processor time is from the samples of one run, which a noisy
machine disturbs less, and is a percentage of the program's own. "fixed" is the part of "collector" that a
run of any length costs: that of recording the program as it only prints its version. "empty_hook" is a
preloaded hook that does nothing.
"""
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import command_of, empty_hook, parser_for, print_row, profiled, timed, workload_folder, workloads

WORKLOADS = {name: workloads()[name] for name in ["python", "sqlite", "clang", "redis"]}
# Ten times as long, so that what any run costs once matters less.
WORKLOADS["python-long"] = WORKLOADS["python"] | {"run": [*WORKLOADS["python"]["run"], "300"]}
NAMES = list(WORKLOADS)
JEMALLOC = ["env", "LD_PRELOAD=libjemalloc.so.2"]
JEMALLOC_PROFILER = [*JEMALLOC, "MALLOC_CONF=abort_conf:true,prof:true,lg_prof_sample:19,prof_final:true"]


def samples_of(command: list[str], folder: Path, env: dict[str, str] | None) -> list[str]:
    lines = profiled(command, folder, env)
    return [line for line in lines if "PERF_RECORD" not in line and line.split()[0] != "redis-benchmark"]


def in_collector(sample: str) -> bool:
    return sample.split()[0] == "memreel"


def in_libraries(*names: str) -> Callable[[str], bool]:
    return lambda sample: not in_collector(sample) and any(name in sample for name in names)


def count(samples: list[str], *parts: Callable[[str], bool]) -> list[int]:
    """The samples in each part, and then those in none."""
    counts = [sum(map(part, samples)) for part in parts]
    return [*counts, len(samples) - sum(counts)]


def processor_percents(workload: dict[str, Any], folder: Path, record: list[str]) -> dict[str, float]:
    env = workload.get("env")

    def run(tool: list[str], *parts: Callable[[str], bool]) -> list[int]:
        return count(samples_of(command_of(workload, tool), folder, env), *parts)

    recorder, collector, program = run(record, in_libraries("libmemreel-recorder"), in_collector)
    fixed, _ = count(samples_of([*record, workload["run"][0], "--version"], folder, env), in_collector)
    hook, unhooked = run(empty_hook(folder), in_libraries("empty_hook"))
    # The profiler is part of the allocator, and has libgcc walk the stacks.
    in_jemalloc = in_libraries("libjemalloc", "libgcc_s")
    plain, plain_rest = run(JEMALLOC, in_jemalloc)
    profiling, profiling_rest = run(JEMALLOC_PROFILER, in_jemalloc)
    return {
        "recorder_percent": 100 * recorder / program,
        "collector_percent": 100 * collector / program,
        "fixed_percent": 100 * fixed / program,
        "empty_hook_percent": 100 * hook / unhooked,
        "jemalloc_profiler_percent": 100 * ((1 + profiling / profiling_rest) / (1 + plain / plain_rest) - 1),
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help=f"some of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    if unknown := set(args.names) - set(NAMES):
        parser.error(f"no workload is called {', '.join(unknown)}")
    record = [args.memreel, "record", "--sample", "512k", "-o", "t.reel", "--"]
    for name in args.names:
        workload = WORKLOADS[name]
        with workload_folder() as folder:
            rounds = [
                [timed(command_of(workload, tool), folder, workload.get("env"))[0] for tool in ([], record)]
                for _ in range(args.rounds)
            ]
            native, sampled = (min(times) for times in zip(*rounds, strict=True))
            row = {"native_s": native, "wall_percent": 100 * (sampled / native - 1)}
            print_row(name, row | processor_percents(workload, folder, record))


if __name__ == "__main__":
    main()
