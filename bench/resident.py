"""How much of the resident memory of real programs `rss` explains, and whether its total is the kernel's."""
import subprocess
from pathlib import Path

from measure import parser_for, query, timed, workload_folder

NODE = "kept = []; for (let i = 0; i < 2e6; i++) kept.push({ id: i, name: 'n' + i })"


def programs() -> dict[str, list[str]]:
    cc1plus = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return {
        "cc1plus": [
            cc1plus,
            "-quiet",
            "-imultiarch",
            "x86_64-linux-gnu",
            "-D_GNU_SOURCE",
            "-O1",
            "templates.cpp",
            "-o",
            "/dev/null",
        ],
        "python": ["/usr/bin/python3", "objects.py"],
        "node": ["node", "-e", NODE],
        "sqlite3": ["sqlite3", ":memory:", ".read index.sql"],
    }


def row(memreel: str, folder: Path, command: list[str]) -> str:
    timed(
        [memreel, "record", "-o", "t.reel", "--", "/usr/bin/time", "-f", "%M", "-o", "kernel", *command],
        folder,
    )
    trace = str(max(folder.glob("t.*.reel"), key=lambda path: path.stat().st_size))
    cells = []
    for at in ["peak", "end", "rss-peak"]:
        answer = query(memreel, folder, "rss", trace, "--at", at)
        explained = 1 - answer["unexplained_bytes"] / answer["resident_bytes"]
        cells.append(f"{at}: {explained:.1%} of {answer['resident_bytes'] / 2**20:.1f} MiB")
    own = (answer["peak_resident_bytes"] + answer["recorder_bytes"]) / 2**20
    kernel = int((folder / "kernel").read_text()) / 1024
    return ", ".join([*cells, f"highest: {own:.1f} MiB, and by time(1) {kernel:.1f} MiB"])


def main() -> None:
    memreel = parser_for(__doc__).parse_args().memreel
    with workload_folder() as folder:
        for name, command in programs().items():
            print(f"{name}: {row(memreel, folder, command)}", flush=True)


if __name__ == "__main__":
    main()
