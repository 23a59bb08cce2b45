"""The latency of a request loop alone, under heaptrack and under memreel, in microseconds.

Each figure is the median of the rounds. The loop's heap grows all the time, by 20 blocks for each request.
"""
import statistics

from measure import parser_for, print_row, timed, workload_folder

FIGURES = ["median_us", "p99.9_us", "max_us"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--rate", type=int, default=10_000, help="requests a second")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    prefixes: dict[str, list[str]] = {
        "native": [],
        "heaptrack": ["heaptrack", "-o", "peer"],
        "memreel": [args.memreel, "record", "-o", "own.reel", "--"],
    }
    rounds: dict[str, list[list[float]]] = {tool: [] for tool in prefixes}
    with workload_folder() as folder:
        timed(["g++", "-std=c++20", "-O2", "-g", "requests.cpp", "-o", "requests"], folder)
        for _ in range(args.rounds):
            for tool, prefix in prefixes.items():
                command = [*prefix, "./requests", str(args.requests), str(args.rate)]
                lines = timed(command, folder, {"DEBUGINFOD_URLS": ""})[1].splitlines()
                figures = next(line for line in lines if line.startswith("latency ")).split()[1:]
                rounds[tool].append([float(figure) for figure in figures])
    for tool, rows in rounds.items():
        print_row(tool, {name: statistics.median(row[i] for row in rows) for i, name in enumerate(FIGURES)})


if __name__ == "__main__":
    main()
