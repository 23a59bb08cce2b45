"""Records the programs of tests/targets and compares each trace with the truth in its case.json."""
import argparse
import json
import shutil
import sys
import unittest

from support import MEMREEL, TARGETS, MemreelTest, bytes_under, matching, run, shell_status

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
}
REQUIRED = {"about", "build", "live_at_end"}


class Target(MemreelTest):
    def __init__(self, method, name):
        super().__init__(method)
        self.name = name
        self.case = DEFAULTS | json.loads((TARGETS / name / "case.json").read_text())

    def __str__(self):
        return f"{self.name} ({self._testMethodName})"

    def setUp(self):
        super().setUp()
        self.assertEqual(set(self.case) - set(DEFAULTS), REQUIRED)
        shutil.copytree(TARGETS / self.name, self.folder, dirs_exist_ok=True)
        self.shell(self.case["build"])

    def launch(self, *prefix):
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

    def check_recording(self, *flags):
        result = self.check_behaviour(MEMREEL, "record", "-o", "t.reel", *flags, "--")
        stacks = self.live_stacks()
        expected = self.case["live_at_end"]
        self.maxDiff = None
        self.assertEqual(
            {" > ".join(entry["stack"]): bytes_under(stacks, *entry["stack"]) for entry in expected},
            {" > ".join(entry["stack"]): entry["bytes"] for entry in expected},
            result.stderr,
        )
        for entry in expected:
            for frames, _ in matching(stacks, *entry["stack"]):
                if "outermost" in entry:
                    self.assertEqual(frames[0], entry["outermost"])
                for name, count in entry.get("repeats", {}).items():
                    self.assertEqual(sum(name in frame for frame in frames), count, name)
        self.assert_sound(self.case["complete"], self.case["anomalies"])
        return result

    def native(self):
        self.check_behaviour()

    def recorded(self):
        self.check_recording()

    def cross_checked(self):
        self.assert_unwinders_agree(self.check_recording("--check-unwinder").stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--native", action="store_true", help="check only the programs, without memreel")
    parser.add_argument("names", metavar="CASE", nargs="*", help="default: every case")
    args = parser.parse_args()

    suite = unittest.TestSuite()
    for name in args.names or sorted(path.parent.name for path in TARGETS.glob("*/case.json")):
        target = Target("native" if args.native else "recorded", name)
        suite.addTest(target)
        if args.native:
            continue
        if reason := target.case["no_unwinder_check"]:
            print(f"{name} runs without --check-unwinder: {reason}")
        else:
            suite.addTest(Target("cross_checked", name))
    return 0 if unittest.TextTestRunner(verbosity=2).run(suite).wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
