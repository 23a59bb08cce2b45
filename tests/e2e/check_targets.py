"""Records the programs of tests/targets and compares each trace with the truth in its case.json."""
import argparse
import io
import json
import math
import os
import shutil
import sys
import tempfile
import unittest
import zlib
from concurrent.futures import ThreadPoolExecutor

from support import MEMREEL, TARGETS, MemreelTest, bytes_under, listener, matching, run, shell_status

# docs/development.md explains the keys.
DEFAULTS = {
    "run": ["./prog"],
    "launcher": [],
    "env": {},
    "stdin": "",
    "exit": 0,
    "stdout": "ok\n",
    "complete": True,
    "anomalies": 0,
    "no_unwinder_check": None,
    "not_sanitized": None,
    "skip_unless": None,
    "racy": False,
    "same_as": None,
}
REQUIRED = {"about", "build", "live_at_end"}

# Each mode is a method of Target.
FLAG_MODES = ["sample", "free_stacks", "connect"]
MODES = ["plain", "check_unwinder", *FLAG_MODES]


def read_case(name):
    case = json.loads((TARGETS / name / "case.json").read_text())
    return (read_case(case["same_as"]) if "same_as" in case else DEFAULTS) | case


def quick_modes(name):
    """The two basic modes, and one of the others, so that each flag meets a third of the targets."""
    return ["plain", "check_unwinder", FLAG_MODES[zlib.crc32(name.encode()) % len(FLAG_MODES)]]


class Target(MemreelTest):
    maxDiff = None

    def __init__(self, name, modes):
        super().__init__("check_modes")
        self.name, self.modes, self.case = name, modes, read_case(name)
        self.received = None

    def __str__(self):
        return self.name

    def setUp(self):
        super().setUp()
        self.assertEqual(set(self.case) - set(DEFAULTS), REQUIRED)
        if self.case["skip_unless"]:
            condition, reason = self.case["skip_unless"]
            if run(["sh", "-c", condition], self.folder).returncode != 0:
                self.skipTest(reason)
        for name in filter(None, [self.case["same_as"], self.name]):
            shutil.copytree(TARGETS / name, self.folder, dirs_exist_ok=True)
        self.shell(self.case["build"])
        self.built = self.enterContext(tempfile.TemporaryDirectory(prefix="memreel-test-"))
        shutil.copytree(self.folder, self.built, symlinks=True, dirs_exist_ok=True)

    def check_modes(self):
        for mode in self.modes:
            with self.subTest(mode):
                getattr(self, mode)()

    def traces(self):
        return self.received or super().traces()

    def launch(self, *prefix):
        # Some programs change or delete their own files, so each run starts from the folder as it was built.
        shutil.rmtree(self.folder)
        shutil.copytree(self.built, self.folder, symlinks=True)
        self.received = None
        command = [*self.case["launcher"], *prefix, *self.case["run"]]
        return run(command, self.folder, self.case["env"], self.case["stdin"])

    def check_behaviour(self, *prefix):
        stdout = self.case["stdout"]
        if stdout is None:
            stdout = self.launch().stdout
            self.assertTrue(stdout)
        result = self.launch(*prefix)
        self.assertEqual((shell_status(result), result.stdout), (self.case["exit"], stdout), result.stderr)
        return result

    def check_traces(self, result, tolerance=lambda size: 0):
        stacks = self.live_stacks()
        wrong = {}
        for entry in self.case["live_at_end"]:
            found = bytes_under(stacks, *entry["stack"])
            # Sampling cannot excuse a block that should have been freed.
            if abs(found - entry["bytes"]) > (entry["bytes"] and tolerance(entry["bytes"])):
                wrong[" > ".join(entry["stack"])] = f"{found} bytes, not {entry['bytes']}"
            for frames, _ in matching(stacks, *entry["stack"]):
                if "outermost" in entry:
                    self.assertEqual(frames[0], entry["outermost"])
                for name, count in entry.get("repeats", {}).items():
                    self.assertEqual(sum(name in frame for frame in frames), count, name)
        self.assertEqual(wrong, {}, result.stderr)
        self.assert_sound(self.case["complete"], self.case["anomalies"])

    def check_recording(self, *flags, **options):
        result = self.check_behaviour(MEMREEL, "record", "-o", "t.reel", *flags, "--")
        self.check_traces(result, **options)
        return result

    def native(self):
        self.check_behaviour()

    def plain(self):
        self.check_recording()

    def check_unwinder(self):
        if reason := self.case["no_unwinder_check"]:
            print(f"{self.name} runs without --check-unwinder: {reason}")
        else:
            self.assert_unwinders_agree(self.check_recording("--check-unwinder").stderr)

    def sample(self):
        # A gap of one byte keeps all but the tiniest blocks, so the estimates must be almost exact.
        self.check_recording("--sample", "1", "--sample-seed", "1", tolerance=lambda size: 2 + size // 200)
        # A wider gap mixes kept and skipped blocks. The second term covers the long tail of small figures.
        gap = 256
        flags = ["--sample", str(gap), "--sample-seed", "1"]
        self.check_recording(*flags, tolerance=lambda size: 6 * math.sqrt(gap * size) + 6 * gap)
        self.assertEqual(self.info()["sample_bytes"], gap)

    def free_stacks(self):
        self.check_recording("--free-stacks")
        for trace in self.traces():
            last = ["events", trace, "--heap=malloc", "--at=end", "--backward", "--count=200", "--json"]
            for event in json.loads(self.memreel(*last).stdout)["events"]:
                if event["kind"] == "free":
                    self.assertTrue(event.get("stack"), event)

    def connect(self):
        destination = self.enterContext(tempfile.TemporaryDirectory(prefix="memreel-test-"))
        with listener(destination) as (address, received):
            result = self.check_behaviour(MEMREEL, "record", "--connect", address, "--")
        self.assertEqual(list(self.folder.glob("*.reel")), [])
        self.assertTrue(received, result.stderr)
        self.received = received
        self.check_traces(result)


def check(name, modes):
    """Runs one target, prints the outcome in one piece, and returns whether it passed."""
    output = io.StringIO()
    result = unittest.TextTestRunner(output).run(Target(name, modes))
    passed = result.wasSuccessful()
    verdict = f"does not apply: {result.skipped[0][1]}" if result.skipped else "passed"
    print(f"{name}: {verdict}\n" if passed else f"{name}: FAILED\n{output.getvalue()}", end="", flush=True)
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--native", action="store_true", help="check only the programs, without memreel")
    parser.add_argument("--mode", action="append", choices=[*MODES, "all"], help="default: three of them")
    parser.add_argument("--rounds", type=int, default=1, help="how often to run each mode")
    parser.add_argument("--racy", action="store_true", help="only the cases that are marked so")
    parser.add_argument("names", metavar="CASE", nargs="*", help="default: every case")
    args = parser.parse_args()

    names = args.names or sorted(path.parent.name for path in TARGETS.glob("*/case.json"))
    if args.racy:
        names = [name for name in names if read_case(name)["racy"]]
    if not names or args.rounds < 1:
        parser.error("there is nothing to run")
    modes = ["native"] if args.native else MODES if "all" in (args.mode or []) else args.mode
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda name: check(name, (modes or quick_modes(name)) * args.rounds), names))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
