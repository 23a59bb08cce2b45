"""Checks that includes between the folders of src/ point one way. Usage: check_includes.py src/FILE..."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include those before it.
ORDER = """base model names ring recorder mono_module symbols store ingest query sql mono memtrace
    resymbolize export collector net server cli dist""".split()
# The recorder runs inside the user's program, without the C++ runtime that the other folders need.
ONLY = {"recorder": ["ring"], "mono_module": ["ring"]}

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^/">]+)/')


def faults(path: Path) -> Iterator[str]:
    folder = path.parts[1]
    if folder not in ORDER:
        yield f"{path}: src/{folder} has no place in ORDER of scripts/check_includes.py"
        return
    allowed = [folder, *ONLY.get(folder, ORDER[: ORDER.index(folder)])]
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        if match := INCLUDE.match(line):
            quote, included = match.groups()
            is_ours = included in ORDER or (quote == '"' and included != "memreel")
            if is_ours and included not in allowed:
                yield f"{path}:{number}: {folder} may not include {included}, only {', '.join(allowed)}"


def main() -> int:
    found = [fault for name in sys.argv[1:] for fault in faults(Path(name))]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
