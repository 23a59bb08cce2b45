"""Runs clang-tidy on C and C++ files, with the compile commands in build-lint/. Usage: tidy.py FILE...

Most of clang-tidy's time goes into the same library headers. So if build-lint/ is a unity build, a file is
checked through its batch. Otherwise it is checked alone, which also finds a missing include.
"""
import json
import os
import platform
import re
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path("build-lint")
# The compiler's own warnings are left to gcc.
TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-w", "--extra-arg=-fno-caret-diagnostics"]
# These hold programs to be recorded, which CMake does not build.
PROGRAMS = (
    "tests/targets/",
    "tests/e2e/programs/",
    "tests/hostile/",
    "tests/symbols/fixtures/",
    "bench/",
    "examples/fleet/",
)
# These need the header of mimalloc 3, which Debian 12 lacks, and Qt's, which take too long to install.
UNCHECKED: tuple[str, ...] = ("tests/e2e/programs/mimalloc_3.c", "tests/e2e/programs/sites/containers.cpp")
# Relacy redefines parts of the language.
UNCHECKED += ("tests/protocols/models.cpp",)
PROGRAM_OPTIONS = "-Itests/targets -Iinclude -D_GNU_SOURCE -isystem /usr/include/mono-2.0".split()
PROGRAM_OPTIONS += [
    "-isystem/usr/include/glib-2.0",
    f"-isystem/usr/lib/{platform.machine()}-linux-gnu/glib-2.0/include",
]
PROGRAM_OPTIONS += [f"-isystem{sysconfig.get_path('include')}"]
# The build has no command for a file in the folder of another processor. The headers for AArch64 are the
# cross compiler's, and an AArch64 machine has none for x86-64.
IS_AARCH64 = platform.machine() == "aarch64"
CROSS_OPTIONS = "--target=aarch64-linux-gnu -Isrc -Itests -Iinclude".split()


def find_batches() -> dict[Path, Path]:
    """Maps each source to a unity batch that includes it."""
    units = (Path(entry["file"]) for entry in json.loads((BUILD / "compile_commands.json").read_text()))
    return {
        Path(source).resolve(): unit
        for unit in units
        if unit.parent.name == "Unity"
        for source in re.findall(r'^#include "(.*)"$', unit.read_text(), re.M)
    }


def command_for(file: str, batches: dict[Path, Path]) -> tuple[str, ...]:
    language = ["-std=c++20", "-fsized-deallocation"] if file.endswith("pp") else []
    cross = CROSS_OPTIONS if "/aarch64/" in file and not IS_AARCH64 else []
    if file.startswith(PROGRAMS):
        options = [*PROGRAM_OPTIONS, *language, *cross]
        return (*TIDY, file, "--config-file=tests/targets/.clang-tidy", "--", *options)
    if cross:
        return (*TIDY, file, "--", *language, *cross)
    return (*TIDY, str(batches.get(Path(file).resolve(), file)), "-p", str(BUILD))


def passes(command: tuple[str, ...]) -> bool:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(result.stdout, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    batches = find_batches()
    files = [
        file for file in sys.argv[1:] if file not in UNCHECKED and not (IS_AARCH64 and "/x86_64/" in file)
    ]
    commands = {command_for(file, batches) for file in files}
    # The batches take longest, so they go first.
    ordered = sorted(commands, key=lambda command: ("/Unity/" not in command[len(TIDY)], command))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(passes, ordered))) else 1


if __name__ == "__main__":
    sys.exit(main())
