"""Times the C# compiler natively, under Mono's own allocation profiler and under memreel.

Times are whole-command wall time, the fastest of the rounds. "options" is Mono with no profiler but with
the options that mixed stacks need. "ratio" is the time memreel adds divided by the time log:alloc adds.
"""
import sys
import tempfile
from pathlib import Path

from measure import parser_for, print_row, timed

TARGET_RATIO = 0.5
MCS = ["/usr/lib/mono/4.5/mcs.exe", "-target:library", "input.cs"]

CLASS = """
class Store{number} {{
    List<int> prices = new List<int>();
    Dictionary<string, int> totals = new Dictionary<string, int>();
    public int Total(int least) {{
        int sum = 0;
        foreach (var price in prices.Where(p => p > least).Select(p => p * 2)) sum += price;
        totals["over " + least] = sum;
        return sum + totals.Count;
    }}
    public string Names() {{ return string.Join(",", totals.OrderBy(t => t.Value).Select(t => t.Key)); }}
}}"""


def measure(classes: int, memreel: str, rounds: int, folder: Path) -> dict[str, float]:
    source = "using System.Collections.Generic; using System.Linq;"
    (folder / "input.cs").write_text(source + "".join(CLASS.format(number=n) for n in range(classes)))
    commands = {
        "native": ["mono", *MCS],
        "options": ["env", "MONO_DEBUG=disable_omit_fp", "mono", "-O=-aot", *MCS],
        "log_alloc": ["mono", "--profile=log:alloc,output=peer.mlpd", *MCS],
        "memreel": [memreel, "record", "-o", "own.reel", "--", "mono", *MCS],
    }
    walls: dict[str, list[float]] = {tool: [] for tool in commands}
    for _ in range(rounds):
        (folder / "peer.mlpd").unlink(missing_ok=True)
        for tool, command in commands.items():
            walls[tool].append(timed(command, folder)[0])
    row = {f"{tool}_s": min(times) for tool, times in walls.items()}
    row["memreel_added_s"] = row["memreel_s"] - row["native_s"]
    row["log_alloc_added_s"] = row["log_alloc_s"] - row["native_s"]
    row["ratio"] = row["memreel_added_s"] / row["log_alloc_added_s"]
    row["memreel_mb"] = (folder / "own.reel").stat().st_size / 1e6
    row["log_alloc_mb"] = (folder / "peer.mlpd").stat().st_size / 1e6
    return row


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--classes", type=int, default=300, help="the size of the input, at 11 lines each")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        row = measure(args.classes, args.memreel, args.rounds, Path(scratch))
    print_row("mcs", row)
    if row["ratio"] <= TARGET_RATIO:
        return 0
    print(f"memreel adds more than {TARGET_RATIO} of what log:alloc adds", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
