"""What the linked-in recorder costs a static program outside a recording: time, start-up and memory."""
import subprocess
from pathlib import Path

from measure import parser_for, print_row, timed, workload_folder

# With a count it allocates and frees that often, and prints its anonymous KiB. Without, it only starts.
SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
int main(int count, char** words) {
    if (count < 2) return 0;
    static void* volatile blocks[256];
    for (long i = atol(words[1]); i-- != 0;) {
        free(blocks[i % 256]);
        blocks[i % 256] = malloc(16 + i % 200);
    }
    char line[256];
    for (FILE* status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
        if (sscanf(line, "RssAnon: %d", &count) == 1) printf("%d\n", count);
}
"""
ROUNDS = 5


def compare(compiler: str, option: str, folder: Path, pairs: int, starts: int) -> None:
    programs: dict[str, list[str]] = {"without": [], "with": [option]}
    for name, flags in programs.items():
        subprocess.run(
            [compiler, "-O2", "-static", "-s", "loop.c", "-o", name, *flags], cwd=folder, check=True
        )
    loops: dict[str, list[tuple[float, str]]] = {name: [] for name in programs}
    launches: dict[str, list[float]] = {name: [] for name in programs}
    for _ in range(ROUNDS):
        for name in programs:
            loops[name].append(timed([f"./{name}", str(pairs)], folder))
            script = f"i=0; while [ $i -lt {starts} ]; do ./{name}; i=$((i + 1)); done"
            launches[name].append(timed(["sh", "-c", script], folder)[0])
    for name in programs:
        memory = subprocess.check_output([f"./{name}", "1000"], cwd=folder)
        row = {
            "ns_per_pair": min(loops[name])[0] / pairs * 1e9,
            "start_us": min(launches[name]) / starts * 1e6,
            "anonymous_kib": int(memory),
            "file_kib": (folder / name).stat().st_size / 1024,
        }
        print_row(f"{compiler}, {name}", row)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--pairs", type=int, default=50_000_000, help="calls of malloc and free in each run")
    parser.add_argument("--starts", type=int, default=1000, help="processes in each run")
    args = parser.parse_args()
    libraries = Path(args.memreel).resolve().parents[1] / "lib/memreel"
    option = f"-Wl,@{libraries}/static.options,{libraries}/libmemreel-recorder.a"
    with workload_folder() as folder:
        (folder / "loop.c").write_text(SOURCE)
        for compiler in ["gcc", "musl-gcc"]:
            compare(compiler, option, folder, args.pairs, args.starts)


if __name__ == "__main__":
    main()
