"""Says where the processor time of recording goes, in nanoseconds for each event, from samples of perf.

A sample belongs to the innermost of its inlined functions that is in a listed file. The kernel's time
on behalf of the program is not counted.
"""
import json
import re
import subprocess
from collections import Counter
from pathlib import Path

from measure import SAMPLE_NS, command_of, parser_for, print_row, profiled, query, workload_folder, workloads

STAGES = {
    "unwinding": r"recorder/(unwinder|slow_unwinder|stack_|rule_cache|eh_frame|dwarf_|modules|string_)",
    "ring": r"recorder/",
    "ordering": r"collector/(ring_merger|shared_rings)",
    "table": r"ingest/|collector/translat",
    "stacks": r"collector/(thread_state|code_map)|catalog_builder|symbols/",
    "compression": r"store/",
}
MAPPING = re.compile(r"PERF_RECORD_MMAP2.*\[(0x\w+)\(\w+\) @ (\w+) .*r-xp (.*)")
SAMPLE = re.compile(r"\s*(\S.*?)\s+([0-9a-f]+) \((.*)\)$")


def stages_at(binary: str, offsets: list[int]) -> list[str]:
    command = ["llvm-symbolizer", "--output-style=JSON", "--inlines", f"--obj={binary}"]
    lines = subprocess.check_output(command, input="\n".join(map(hex, offsets)), text=True).splitlines()

    def stage(line: str) -> str:
        files = [frame["FileName"].rpartition("/src/")[2] for frame in json.loads(line)["Symbol"]]
        found = (name for file in files for name, pattern in STAGES.items() if re.search(pattern, file))
        return next(found, "other")

    return list(map(stage, lines))


def count_samples(lines: list[str]) -> Counter[str]:
    bases: dict[str, int] = {}
    own: dict[str, Counter[int]] = {}
    stages = Counter(dict.fromkeys([*STAGES, "other"], 0))
    for line in lines:
        if mapping := MAPPING.search(line):
            bases[mapping[3]] = int(mapping[1], 16) - int(mapping[2], 0)
        elif sample := SAMPLE.match(line):
            thread, address, binary = sample.groups()
            if "memreel" in Path(binary).name:
                own.setdefault(binary, Counter())[int(address, 16) - bases[binary]] += 1
            elif thread == "memreel":
                stages["compression" if "libzstd" in binary else "other"] += 1
    for binary, counts in own.items():
        for stage, count in zip(stages_at(binary, list(counts)), counts.values(), strict=True):
            stages[stage] += count
    return stages


def main() -> None:
    memreel = parser_for(__doc__).parse_args().memreel
    for name, workload in workloads().items():
        with workload_folder() as folder:
            subprocess.run(workload.get("build", ""), shell=True, cwd=folder, check=True)
            record = command_of(workload, [memreel, "record", "--no-python", "-o", "t.reel", "--"])
            stages = count_samples(profiled(record, folder, workload.get("env")))
            events = query(memreel, folder, "info", "t.reel")["events"]
            print_row(name, {stage: count * SAMPLE_NS / events for stage, count in stages.items()})


if __name__ == "__main__":
    main()
