"""The cost of recording many short processes, and a parallel build of 50 files."""
from pathlib import Path

from measure import parser_for, print_row, query, timed, workload_folder

PROCESSES = 2000
FILES = 50


def short_processes(memreel: str, folder: Path, shell: str, program: str) -> None:
    script = [shell, "-c", f"i=0; while [ $i -lt {PROCESSES} ]; do {program}; i=$((i + 1)); done"]
    rounds = []
    for attempt in range(3):
        record = [memreel, "record", "-o", f"{shell}-{len(program)}-{attempt}.reel", "--"]
        rounds.append((timed(script, folder)[0], timed(record + script, folder)[0]))
    native, recorded = min(pair[0] for pair in rounds), min(pair[1] for pair in rounds)
    print_row(f"{shell}, {PROCESSES} times `{program}`", {"native_s": native, "ratio": recorded / native})


def parallel_build(memreel: str, folder: Path) -> None:
    for number in range(FILES):
        (folder / f"part{number}.c").write_text(
            f"#include <stdio.h>\nint part{number}(void) {{ return puts(__func__); }}\n"
        )
    make = ["make", "-j2", "-B", *(f"part{number}.o" for number in range(FILES))]
    native = timed(make, folder)[0]
    recorded = timed([memreel, "record", "-o", "make.reel", "--", *make], folder)[0]
    tree = query(memreel, folder, "processes", "make.reel")
    peaks = [process["peak_bytes"] for process in tree["processes"] if "/cc1 " in process["command"]]
    print(
        f"make -j2 of {FILES} files: {recorded / native:.2f} times {native:.2f} s, {len(peaks)} compilers,"
        f" the largest {max(peaks):,} bytes, combined peak {tree['combined_peak_bytes']:,}"
    )


def main() -> None:
    memreel = parser_for(__doc__).parse_args().memreel
    with workload_folder() as folder:
        for shell in ["sh", "bash"]:
            for program in ["/bin/true", "cat index.sql"]:
                short_processes(memreel, folder, shell, program)
        parallel_build(memreel, folder)


if __name__ == "__main__":
    main()
