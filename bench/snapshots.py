"""The cost of a snapshot and of `holders`, beside LeakSanitizer's check of the same heap."""
from pathlib import Path

from measure import parser_for, print_row, timed, workload_folder

INCLUDE = Path(__file__).resolve().parents[1] / "include"
HEAPS = [("random", 10**6), ("random", 10**7), ("chain", 10**7)]


def measure(memreel: str, folder: Path, shape: str, blocks: int) -> dict[str, float]:
    arguments = [shape, str(blocks)]
    check = float(timed(["./with_lsan", *arguments], folder)[1])

    def record(when: str) -> tuple[float, str]:
        return timed(
            [memreel, "record", "--snapshot", when, "-o", "t.reel", "--", "./plain", *arguments], folder
        )

    without = record("none")[0]
    # The program makes no mark, so its own request is the only snapshot.
    with_snapshot, pause = record("marks")
    holders = timed(["/usr/bin/time", "-f", "%M", "-o", "kilobytes", memreel, "holders", "t.reel"], folder)[0]
    return {
        "lsan_s": check,
        "pause": float(pause) / check,
        "whole_snapshot": (with_snapshot - without) / check,
        "holders": holders / check,
        "holders_bytes_per_block": 1024 * int((folder / "kilobytes").read_text()) / blocks,
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with workload_folder() as folder:
        build = ["g++", "-std=c++20", "-O2", "-g", f"-I{INCLUDE}", "linked_heap.cpp", "-o"]
        timed([*build, "plain"], folder)
        timed([*build, "with_lsan", "-fsanitize=leak"], folder)
        for shape, blocks in HEAPS:
            rounds = [measure(options.memreel, folder, shape, blocks) for _ in range(options.rounds)]
            medians = {key: sorted(each[key] for each in rounds)[len(rounds) // 2] for key in rounds[0]}
            print_row(f"{blocks:,} blocks, {shape}", medians)


if __name__ == "__main__":
    main()
