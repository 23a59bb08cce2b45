"""Compares what recording Python adds with what `memray run --native --trace-python-allocators` adds.

Both record the same things: native and Python frames, and each small object. It needs micromamba, or an
interpreter that has memray and pandas.
"""
import subprocess
import sys
from pathlib import Path

from measure import parser_for, print_row, query, timed, workload_folder

# memreel may add at most this share of what memray adds.
LIMIT = 0.2


def programs(scale: float) -> dict[str, list[str]]:
    return {
        "objects": ["objects.py", str(max(1, int(30 * scale)))],
        "syntax_trees": ["syntax_trees.py", str(max(1, int(60 * scale)))],
        "pandas": ["frames.py", str(int(500_000 * scale))],
    }


def measure(memreel: str, python: str, script: list[str], folder: Path, rounds: int) -> dict[str, float]:
    memray = ["-m", "memray", "run", "-q", "-f", "-o", "peer.bin", "--native", "--trace-python-allocators"]
    commands = {
        "native": [python, *script],
        "memray": [python, *memray, *script],
        "memreel": [memreel, "record", "-o", "own.reel", "--", python, *script],
    }
    walls: dict[str, list[float]] = {tool: [] for tool in commands}
    for _ in range(rounds):
        for tool, command in commands.items():
            walls[tool].append(timed(command, folder)[0])
    row = {f"{tool}_s": min(times) for tool, times in walls.items()}
    row["share_of_memray"] = (row["memreel_s"] - row["native_s"]) / (row["memray_s"] - row["native_s"])
    row["million_events"] = query(memreel, folder, "info", "own.reel")["events"] / 1e6
    row["memray_mb"] = (folder / "peer.bin").stat().st_size / 1e6
    row["memreel_mb"] = (folder / "own.reel").stat().st_size / 1e6
    return row


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--python", help="an interpreter with memray and pandas (default: conda-forge's 3.12)"
    )
    parser.add_argument("--scale", type=float, default=1, help="of the programs' work")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    missed = []
    with workload_folder() as folder:
        python = args.python or str(folder / "conda/bin/python")
        if not args.python:
            create = ["micromamba", "create", "-qy", "-p", str(folder / "conda"), "-c", "conda-forge"]
            subprocess.run([*create, "python=3.12", "pandas", "memray"], check=True)
        for name, script in programs(args.scale).items():
            row = measure(args.memreel, python, script, folder, args.rounds)
            print_row(name, row)
            if row["share_of_memray"] > LIMIT:
                missed.append(name)
    if missed:
        sys.exit(f"over {LIMIT:.0%} of memray's overhead: {', '.join(missed)}")


if __name__ == "__main__":
    main()
