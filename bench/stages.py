"""Says where the processor time of recording goes, in nanoseconds for each event, from samples of perf.

A sample belongs to the first stage that lists the file of one of its inlined functions. The kernel's time
on behalf of the program is not counted. "serial" is the sum of the collector's stages that only one thread
can do.
"""
import json
import re
import subprocess
from collections import Counter
from pathlib import Path

from measure import SAMPLE_NS, command_of, parser_for, print_row, profiled, query, workload_folder, workloads

STAGES = {
    "unwinding": r"recorder/(unwind/|arch/.*/unwind_rule|linking/module)",
    "ring": r"recorder/",
    "encoding": r"store/(sections|file)/",
    "listing": r"ingest/(table/listing|housekeeping)|store/writer/censuses",
    "table": r"ingest/table/",
    "translating": r"collector/(translate|code)/|catalog_builder",
    "ordering": r"collector/(rings/|image/drain)",
    "summing": r"ingest/|store/",
    "symbols": r"symbols/",
}
SERIAL = ["ordering", "translating", "summing", "listing"]
MAPPING = re.compile(r"PERF_RECORD_MMAP2.*\[(0x\w+)\(\w+\) @ (\w+) .*r-xp (.*)")
SAMPLE = re.compile(r"\s*(\S.*?)\s+([0-9a-f]+) \((.*)\)$")


def stages_at(binary: str, offsets: list[int]) -> list[str]:
    command = ["llvm-symbolizer", "--output-style=JSON", "--inlines", f"--obj={binary}"]
    lines = subprocess.check_output(command, input="\n".join(map(hex, offsets)), text=True).splitlines()

    def stage(line: str) -> str:
        files = [frame["FileName"].rpartition("/src/")[2] for frame in json.loads(line)["Symbol"]]
        found = (name for name, pattern in STAGES.items() for file in files if re.search(pattern, file))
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
                stages["encoding" if "libzstd" in binary else "other"] += 1
    for binary, counts in own.items():
        for stage, count in zip(stages_at(binary, list(counts)), counts.values(), strict=True):
            stages[stage] += count
    return stages


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(workloads())} (default: all)")
    args = parser.parse_args()
    if unknown := set(args.names) - set(workloads()):
        parser.error(f"no workload is called {', '.join(unknown)}")
    memreel = args.memreel
    for name in args.names or workloads():
        workload = workloads()[name]
        with workload_folder() as folder:
            subprocess.run(workload.get("build", ""), shell=True, cwd=folder, check=True)
            record = command_of(workload, [memreel, "record", "--no-python", "-o", "t.reel", "--"])
            stages = count_samples(profiled(record, folder, workload.get("env")))
            events = query(memreel, folder, "info", "t.reel")["events"]
            row = {stage: count * SAMPLE_NS / events for stage, count in stages.items()}
            print_row(name, row | {"serial": sum(row[stage] for stage in SERIAL)})


if __name__ == "__main__":
    main()
