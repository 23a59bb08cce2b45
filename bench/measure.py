"""What the benchmarks share."""
import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

WORKLOADS = Path(__file__).resolve().parent / "workloads"
SAMPLE_NS = 200_000


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--memreel", required=True, type=lambda path: os.path.abspath(path), help="the memreel executable"
    )
    return parser


@contextlib.contextmanager
def workload_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        yield shutil.copytree(WORKLOADS, Path(scratch, "workloads"))


def workloads() -> Any:
    return json.loads((WORKLOADS / "workloads.json").read_text())


def command_of(workload: dict[str, Any], tool: Sequence[str]) -> list[str]:
    """Runs a workload under a tool. A server has a driver, which starts it and sends it requests."""
    return [*workload.get("driver", []), *tool, *workload["run"]]


def timed(command: Sequence[str], folder: Path, env: dict[str, str] | None = None) -> tuple[float, str]:
    """The wall time and output of a command, which must succeed."""
    start = time.perf_counter()
    done = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        sys.exit(f"{' '.join(command)} exited {done.returncode}: {done.stderr.strip()[-300:]}")
    return time.perf_counter() - start, done.stdout


def empty_hook(folder: Path) -> list[str]:
    """Builds a preloaded hook that does nothing, and returns the command that runs a program with it."""
    timed(["gcc", "-O2", "-shared", "-fPIC", "-fno-plt", "empty_hook.c", "-o", "empty_hook.so"], folder)
    return ["env", f"LD_PRELOAD={folder}/empty_hook.so"]


def query(memreel: str, folder: Path, *arguments: str) -> Any:
    return json.loads(timed([memreel, *arguments, "--json"], folder)[1])


def profiled(command: Sequence[str], folder: Path, env: dict[str, str] | None) -> list[str]:
    """Runs a command under perf. Gives a line for each mapping, and each sample: thread, address, file."""
    record = ["perf", "record", "-o", "perf.data", "--no-buildid", "-e", "cpu-clock", "-c", str(SAMPLE_NS)]
    timed([*record, *command], folder, env)
    script = ["perf", "script", "-i", "perf.data", "-F", "comm,ip,dso", "--show-mmap-events"]
    return timed(script, folder)[1].splitlines()


def print_row(name: str, row: dict[str, float]) -> None:
    print(f"{name}:", *(f"{key}={round(value, 2)}" for key, value in row.items()), flush=True)
