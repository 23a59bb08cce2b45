"""Records a fleet, asks DuckDB and Spark what grew, and compares their answers with memreel's own.

Usage: cross_check.py MEMREEL EMPTY_FOLDER, with duckdb on the PATH and pyspark in this Python.
"""
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
HOSTS = 60
GROWTH = (HERE / "growth.sql").read_text()
PEAKS = "SELECT host, build, sum(live_bytes) AS bytes FROM totals JOIN traces USING (trace_id) "
PEAKS += "WHERE point = 'peak' GROUP BY host, build"

Rows = list[dict[str, Any]]


def output_of(*command: str | Path, folder: Path, stdin: str = "") -> str:
    result = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{result.stderr}")
    return result.stdout


class Fleet:
    """Two builds on every host, exported to `tables`, and what `memreel tree` says of their peaks."""

    def __init__(self, memreel: Path, folder: Path) -> None:
        self.peaks: dict[tuple[str, str], int] = {}
        self.functions: Counter[tuple[str, str]] = Counter()
        for number, build in enumerate(["v1", "v2"], start=1):
            flags = ["-O1", "-g", "-fno-builtin", f"-DBUILD={number}", "-o", build]
            output_of("cc", HERE / "service.c", *flags, folder=folder)
            for index in range(HOSTS):
                host = f"host{index}"
                trace = f"{host}-{build}.reel"
                output_of(
                    memreel, "record", "-o", trace, f"./{build}", str(1000 + 137 * index), folder=folder
                )
                labels = ["--host", host, "--build", build]
                output_of(memreel, "export", trace, "--format=tables", "-o", "tables", *labels, folder=folder)
                tree = json.loads(output_of(memreel, "tree", trace, "--by=function", "--json", folder=folder))
                self.peaks[host, build] = tree["bytes"]
                self.functions.update({(each["name"], build): each["bytes"] for each in tree["children"]})

    def compare(self, engine: str, growth: Rows, peaks: Rows) -> None:
        print(f"\n{engine}\n{'growth per run':>16} {'hosts':>6}  site")
        functions: Counter[tuple[str, str]] = Counter()
        for row in growth:
            print(f"{row['growth_per_run']:>+16,} {row['hosts']:>6}  {row['function']} < {row['callers']}")
            functions[row["function"], "v1"] += int(row["old_bytes"])
            functions[row["function"], "v2"] += int(row["new_bytes"])
        if functions != self.functions:
            sys.exit(f"{engine} has {functions}, but memreel {self.functions}")
        if {(row["host"], row["build"]): int(row["bytes"]) for row in peaks} != self.peaks:
            sys.exit(f"{engine} and memreel differ in the peaks of traces")
        if growth[0]["function"] != "cache_reply":
            sys.exit(f"{engine} does not put the new cache first")
        print(f"Equal to memreel's totals for every function and for each of {len(peaks)} traces.")


def main() -> None:
    memreel, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    fleet = Fleet(memreel, folder)

    views = (HERE / "duckdb_views.sql").read_text()
    duckdb = ["duckdb", "-json", "-bail"]
    answers = [output_of(*duckdb, folder=folder / "tables", stdin=views + query) for query in [GROWTH, PEAKS]]
    fleet.compare("DuckDB", *map(json.loads, answers))

    output_of(
        sys.executable,
        HERE / "spark_cluster.py",
        folder / "tables",
        "spark.json",
        GROWTH,
        PEAKS,
        folder=folder,
    )
    spark = json.loads((folder / "spark.json").read_text())
    fleet.compare("Spark", *spark["answers"])
    print(f"Tasks run by each worker: {spark['tasks']}")
    if len(spark["tasks"]) != 2 or 0 in spark["tasks"]:
        sys.exit("Spark did not use two workers")


if __name__ == "__main__":
    main()
