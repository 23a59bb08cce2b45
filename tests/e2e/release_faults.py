"""Injects a fault at a seeded step of an attach, of snapshots, and of a recording that keeps the latest.

The program must be unharmed, memreel must name the cause, and each trace must open and verify.
MEMREEL_ROUNDS is the number of seeds for each kind of fault, by default 20.
"""
import errno
import json
import os
import random
import signal
from pathlib import Path

import test_faults
from attach_support import AttachTest
from support import MEMREEL, ROOT, run

SEEDS = range(int(os.environ.get("MEMREEL_ROUNDS", 20)))
JOBS = "epoll obey malloc write sigwait dlopen".split()
SNAPSHOTS = ("--snapshot", "every:2ms")
STEPS = ["seize", "ptrace", "poke", "peek", "sendmsg", "recv"]

# What may fail, with the error and the words that name its cause.
FAILURES = {
    "seize": (errno.EPERM, "cannot be stopped|could not be stopped"),
    "peek": (errno.EIO, "Input/output error|cannot be read|could not be read"),
    "poke": (errno.ENOMEM, "Cannot allocate memory"),
    "sendmsg": (errno.ENOBUFS, "No buffer space|could not take the shared memory"),
    "socket": (errno.ENFILE, "open files"),
    "accept": (errno.EMFILE, "open files"),
    "open": (errno.EMFILE, "open files"),
    "thread": (errno.EAGAIN, "Resource temporarily unavailable|no more threads"),
    "write": (errno.ENOSPC, "No space left"),
}


class MoreKills(test_faults.RecordingFaults):
    KILLS = 100


class FaultTest(AttachTest):
    def moments(self, kinds, flags):
        """Gives a seeded call of each kind in turn, out of those that a run without faults makes."""
        self.run_without_fault(flags)
        calls = self.counted_calls()
        for kind in kinds:
            self.assertGreater(calls[kind], 0, kind)
            for seed in SEEDS:
                yield kind, f"{kind} {random.Random(f'{kind} {seed}').randint(1, calls[kind])}"

    def assert_traces_are_valid(self, said):
        """What a fault has cost must not pass for a fault of the program."""
        for trace in self.folder.glob("*.reel"):
            if trace.stat().st_size == 0:
                self.assertIn(f"{trace.name}: No space left", said)
                continue
            verdict = json.loads(self.memreel("verify", trace, "--json", status=None).stdout)
            self.assertEqual([section for section in verdict["sections"] if section["problem"]], [])
            # It may be cut, but not damaged.
            for problem in verdict["problems"]:
                self.assertRegex(problem, "cut short|ends inside|was not finished")
            self.assertEqual(self.info(trace)["anomalies"], 0, said)


class Attach(FaultTest):
    FLAGS = ()

    def run_without_fault(self, flags):
        with self.busy(*JOBS) as busy:
            self.attach_briefly(busy.pid, *flags, env=self.with_fault(""))

    def attach_with_fault(self, busy, fault):
        result = self.attach_briefly(busy.pid, *self.FLAGS, env=self.with_fault(fault), status=None)
        self.assertIn(result.returncode, (0, 2), result.stderr)
        self.assert_traces_are_valid(result.stderr)
        return result

    def assert_recovers(self, busy):
        self.assert_unharmed(busy)
        self.attach_briefly(busy.pid)
        self.assert_sound()
        self.assert_unharmed(busy)
        self.assertNotIn("memreel-rings", Path(f"/proc/{busy.pid}/maps").read_text())

    def check_failures(self, action):
        for kind, moment in self.moments(FAILURES, self.FLAGS):
            error, words = FAILURES[kind]
            with self.subTest(moment), self.busy(*JOBS) as busy:
                result = self.attach_with_fault(busy, f"{moment} {action} {error}")
                if result.returncode != 0 or not self.info()["complete"]:
                    self.assertRegex(result.stderr, words)
                self.assert_recovers(busy)

    def test_a_call_fails_once(self):
        self.check_failures("fail")

    def test_calls_fail_from_then_on(self):
        self.check_failures("break")

    def test_program_dies(self):
        for _, moment in self.moments(STEPS, self.FLAGS):
            with self.subTest(moment), self.busy(*JOBS) as busy:
                result = self.attach_with_fault(busy, f"{moment} kill {busy.pid}")
                if result.returncode != 0:
                    self.assertRegex(result.stderr, "it has ended|no such process")
                if (self.folder / "struck").exists():
                    self.assertEqual(busy.process.wait(), -signal.SIGKILL)

    def check_order(self, letter):
        for _, moment in self.moments(STEPS, self.FLAGS):
            with self.subTest(moment), self.busy(*JOBS) as busy:
                result = self.attach_with_fault(busy, f"{moment} order {letter}")
                if result.returncode != 0:
                    self.assertRegex(result.stderr, "run another program")
                self.assert_recovers(busy)

    def test_program_runs_another(self):
        self.check_order("e")

    def test_program_forks(self):
        self.check_order("f")


class AttachWithSnapshots(Attach):
    FLAGS = SNAPSHOTS


class Launched(FaultTest):
    """The program serves until it is told to stop, and so outlives the fault."""

    def setUp(self):
        super().setUp()
        self.server = self.build("long_run.c", f"-I{ROOT}/include -ldl")

    def serve(self, flags, fault):
        self.remove_traces()
        script = '"$0" 40000 && echo served'
        command = [MEMREEL, "record", "-o", "t.reel", *flags, "--", "sh", "-c", script, self.server]
        result = run(command, self.folder, self.with_fault(fault))
        self.assertEqual(result.stdout, "served\n", result.stderr)
        self.assert_traces_are_valid(result.stderr)
        return result

    def run_without_fault(self, flags):
        self.assert_status(self.serve(flags, ""), 0)

    def other_files(self):
        return [path.name for path in self.folder.iterdir() if path.suffix != ".reel" and "reel" in path.name]

    def check_disk_fills(self, flags):
        for _, moment in self.moments(["write", "link"] if "--keep-size" in flags else ["write"], flags):
            with self.subTest(moment):
                result = self.serve(flags, f"{moment} break {errno.ENOSPC}")
                self.assert_status(result, 0)
                if (self.folder / "struck").exists():
                    self.assertIn("No space left", result.stderr)
                self.assertEqual(self.other_files(), [])

    def test_disk_fills_while_keeping_the_latest(self):
        self.check_disk_fills(["--keep-size", "128k"])

    def test_disk_fills_during_snapshots(self):
        self.check_disk_fills(SNAPSHOTS)

    def test_memreel_is_killed_while_keeping_the_latest(self):
        flags = ["--keep-size", "128k"]
        for _, moment in self.moments(["write", "link"], flags):
            with self.subTest(moment):
                self.assertIn(self.serve(flags, f"{moment} kill").returncode, (0, -signal.SIGKILL))
                # Between getting a name and taking the trace's, a new file can be read.
                for name in self.other_files():
                    self.info(name)
                    (self.folder / name).unlink()

    def test_memory_is_unreadable_during_snapshots(self):
        for _, moment in self.moments(["peek"], SNAPSHOTS):
            with self.subTest(moment):
                self.assert_status(self.serve(SNAPSHOTS, f"{moment} break {errno.EIO}"), 0)
                self.assert_sound()
                # A block whose holder could not be read must not count as lost without a word.
                for trace in self.traces():
                    leaks = self.memreel("leaks", trace, status=None)
                    if "keep_from_start" in leaks.stdout:
                        self.assertRegex(leaks.stdout + leaks.stderr, FAILURES["peek"][1])
