"""Runs the program in tests/hostile with and without memreel, and compares each trace with its ledger."""
import json
import os
import shlex
import struct
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import MEMREEL, ROOT, MemreelTest, bytes_under, run, shell_status

SOURCES = shlex.quote(str(ROOT / "tests/hostile"))
BUILD = f"""
$CC {SOURCES}/*.c -o hostile -Wl,-rpath,'$ORIGIN' -Wl,--no-as-needed -lgcc_s
$CC -shared -fPIC {SOURCES}/plugin/plugin.c -o libsmall-frame.so
$CC -shared -fPIC {SOURCES}/plugin/plugin.c -o liblarge-frame.so -DPAD=900
# Reading libc's debug file would take half of each recording's time, so this copy of libc names none.
objcopy -R .note.gnu.build-id -R .gnu_debuglink "$($CC -print-file-name=libc.so.6)" libc.so.6
"""
LEDGER_SIZE = 4096
# A seed takes one of these in turn. `--sample 1` keeps every counted block, so its totals are exact too.
FLAGS = [[], ["--free-stacks"], [], ["--sample", "1"], []]


def read_ledger(folder):
    """Returns whether a limit was set, and how many images of each pid ended with so many bytes."""
    (images, limits), *accounts = struct.iter_unpack("qq", (folder / "ledger").read_bytes())
    return limits > 0, Counter(account for account in accounts[:images] if account[1] != 0)


class HostileTest(MemreelTest):
    def setUp(self):
        super().setUp()
        self.shell(BUILD)

    def launch(self, folder, seed, *prefix):
        (folder / "ledger").write_bytes(bytes(LEDGER_SIZE))
        result = run([*prefix, self.folder / "hostile", str(seed)], folder)
        # Processes print in any order.
        return (shell_status(result), sorted(result.stdout.split())), result.stderr

    def check_seed(self, seed, folder):
        """Returns "exact", or "gave way" if the program set a limit and the traces admit to a gap."""
        alone, complaints = self.launch(folder, seed)
        self.assertEqual(complaints, "", "the program fails without memreel")
        self.assertTrue(alone[1], "the program prints nothing without memreel")
        record = [MEMREEL, "record", "-o", "t.reel", *FLAGS[seed % len(FLAGS)], "--"]
        recorded, said = self.launch(folder, seed, *record)
        self.assertEqual(recorded, alone, said)

        limited, truth = read_ledger(folder)
        found, infos = Counter(), []
        for trace in folder.glob("*.reel"):
            infos.append(info := json.loads(self.memreel("info", trace, "--json").stdout))
            self.assertEqual(info["anomalies"], 0, trace.name)
            # Every root of a stack has "main" in its name, so a stack that breaks off is not counted.
            if size := info["end_bytes"] and bytes_under(self.live_stacks(trace), "main", "counted_"):
                found[info["pid"], size] += 1
        complete = all(info["complete"] for info in infos)
        if complete and found == truth:
            return "exact"
        caveats = [caveat for info in infos for caveat in info["caveats"]]
        if limited and (caveats or not complete):
            return "gave way"
        self.fail(
            f"{complete=} {caveats=}\n(pid, bytes) missed: {truth - found}, extra: {found - truth}\n{said}"
        )

    def outcome_of(self, seed):
        try:
            with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                return self.check_seed(seed, Path(folder))
        except (AssertionError, subprocess.TimeoutExpired) as fault:
            print(f"seed {seed} {FLAGS[seed % len(FLAGS)]}: {fault}", flush=True)
            return "failed"

    def check_seeds(self, seeds):
        if chosen := os.environ.get("MEMREEL_SEEDS"):
            first, _, last = chosen.partition("-")
            seeds = range(int(first), int(last or first) + 1)
        outcomes, failed = Counter(), []
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for seed, outcome in zip(seeds, pool.map(self.outcome_of, seeds)):
                outcomes[outcome] += 1
                failed += [seed] * (outcome == "failed")
                if outcomes.total() % 500 == 0 or seed == seeds[-1]:
                    print(f"{outcomes.total()} seeds: {dict(outcomes)}", flush=True)
        self.assertEqual(failed, [], "MEMREEL_SEEDS=N runs one of these seeds again")
        if not chosen:
            self.assertGreater(outcomes["exact"], 0.8 * len(seeds), "recording gives way too readily")
