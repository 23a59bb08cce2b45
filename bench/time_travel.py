"""Times queries on a long trace and on a short one, and measures their peak memory.

`tree --at` should take at most twice as long on the long trace, a delta and a map under a hundredth of
the time of recording, and no query over 500 MB. In SQL, a query that is bounded in time should take under a
second, and a full scan read 5 million blocks a second in memory that does not grow with the trace.
"""
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measure import WORKLOADS, parser_for

SOURCE = WORKLOADS / "churn.cpp"
SHORT_EVENTS = 10**7
# Where in the trace the queries are asked. The slowest place is reported.
PLACES = (0.13, 0.5, 0.77, 0.91, 1.0)
MOST_MEGABYTES = 500
# The blocks of one millisecond, each followed to its end.
SQL_BOUNDED = (
    "SELECT count(*), avg(lifetime_seconds) FROM blocks"
    " WHERE begin_seconds BETWEEN time_of('@{0}') AND time_of('@{0}') + 0.001"
)
SQL_SCAN = "SELECT count(*), sum(size) FROM blocks"
SQL_SCAN_OF_LIFETIMES = (
    "SELECT sum(size) FROM blocks WHERE lifetime_seconds > 0.01 AND stack_has(stack_id, 'descend')"
)


@dataclass
class Cost:
    seconds: float
    megabytes: float


def cost_of(command: list[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        errors = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed: {errors.strip()[-300:]}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def worst(commands: list[list[str]], repeats: int) -> Cost:
    """The highest of the commands' median times, and the most memory."""
    runs = [[cost_of(command) for _ in range(repeats)] for command in commands]
    return Cost(
        max(statistics.median(cost.seconds for cost in costs) for costs in runs),
        max(cost.megabytes for costs in runs for cost in costs),
    )


def measure(memreel: str, program: Path, events: int, repeats: int, scans: bool) -> dict[str, Cost]:
    trace = str(program.with_suffix(".reel"))
    record = cost_of([memreel, "record", "-o", trace, "--", str(program), str(events // 2), "1"])
    info = json.loads(subprocess.check_output([memreel, "info", trace, "--json"]))
    if not info["complete"] or info["events"] < 0.98 * events:
        sys.exit(f"the trace is incomplete: it has {info['events']} events of about {events}")

    def ask(command: str, *arguments: str) -> list[str]:
        return [memreel, command, trace, *arguments]

    places = [int(place * info["events"]) for place in PLACES]
    nearby = subprocess.check_output(ask("events", "--at", f"@{places[1]}", "--heap", "malloc", "--json"))
    address = json.loads(nearby)["events"][0]["address"]
    costs = {
        "record": record,
        "tree --at": worst([ask("tree", "--at", f"@{at}") for at in places], repeats),
        "delta": worst([ask("tree", "--since", f"@{at // 10}", "--at", f"@{at}") for at in places], repeats),
        "map": worst([ask("map", "--at", f"@{at}") for at in places], repeats),
        "who": cost_of(ask("who", address, "--limit", str(events), "--frames", "0")),
        "who --last 10": cost_of(ask("who", address, "--last", "10")),
        "lifetimes": cost_of(ask("lifetimes")),
        "sql, bounded": worst([ask("sql", SQL_BOUNDED.format(at)) for at in places], repeats),
    }
    if scans:
        costs["sql, scan"] = cost_of(ask("sql", SQL_SCAN))
        costs["sql, lifetimes"] = cost_of(ask("sql", SQL_SCAN_OF_LIFETIMES))
    return costs


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--events", type=float, default=1e9, help="of the long trace, which goes to TMPDIR")
    parser.add_argument("--short-events", type=float, default=SHORT_EVENTS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-scans", action="store_true", help="leave out SQL's scans of the long trace")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "churn")
        subprocess.run(["g++", "-std=c++20", "-O2", "-g", "-pthread", SOURCE, "-o", program], check=True)
        short = measure(args.memreel, program, int(args.short_events), args.repeats, True)
        long = measure(args.memreel, program, int(args.events), args.repeats, not args.no_scans)

    print(f"{'events':14}{int(args.short_events):>22,}{int(args.events):>22,}")
    for name in short:
        costs = [each[name] for each in (short, long) if name in each]
        cells = (f"{cost.seconds:11.3f} s{cost.megabytes:6.0f} MB" for cost in costs)
        print(f"{name:14}", *cells, sep="")
    recording = long.pop("record").seconds
    goals = [
        ("tree --at, long over short", long["tree --at"].seconds / short["tree --at"].seconds, 2),
        ("delta, percent of record", 100 * long["delta"].seconds / recording, 1),
        ("map, percent of record", 100 * long["map"].seconds / recording, 1),
        ("most memory of a query, MB", max(cost.megabytes for cost in long.values()), MOST_MEGABYTES),
        ("bounded SQL, seconds", long["sql, bounded"].seconds, 1),
    ]
    if not args.no_scans:
        scan = long["sql, scan"]
        # Every other event allocates a block.
        goals.append(("SQL scan, seconds for 5 million blocks", scan.seconds / (args.events / 2 / 5e6), 1))
        goals.append(("SQL scan, memory long over short", scan.megabytes / short["sql, scan"].megabytes, 2))
    for name, figure, limit in goals:
        print(f"{name}: {figure:.2f}, {'within' if figure <= limit else 'OVER'} {limit}")
    return 0 if all(figure <= limit for _, figure, limit in goals) else 1


if __name__ == "__main__":
    sys.exit(main())
