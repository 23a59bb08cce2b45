"""Faults at seeded random moments: the program is unharmed, nothing is left behind, and traces are true."""
import os
import random
import resource
import signal
import struct
import time
from pathlib import Path

from support import MEMREEL, MemreelTest, finish, run, started, wait_until

SLOTS = 1009
COUNT = 400_000


def size_of(block):
    return 1 + block * block % 997


def living_members(group):
    members = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, process_group = stat.read_text().rpartition(")")[2].split()[:3]
        except OSError:
            continue
        if int(process_group) == group and state != "Z":
            members.append(stat.parent.name)
    return members


class RecordingFaults(MemreelTest):
    KILLS = 25

    def setUp(self):
        super().setUp()
        self.program = self.build("countable.c")
        self.random = random.Random(9)

    def progress(self):
        """How many blocks the program has allocated, and its pid."""
        path = self.folder / "progress"
        return struct.unpack("qq", (path.read_bytes() if path.exists() else b"").ljust(16, b"\0"))

    def interrupt(self, count, fault):
        (self.folder / "progress").unlink(missing_ok=True)
        moment = self.random.randrange(COUNT)
        with started([MEMREEL, "record", "-o", "t.reel", self.program, str(count)], self.folder) as memreel:
            wait_until(lambda: self.progress()[0] > moment, "the moment has come", pause=0.0005)
            fault(memreel)
            result = finish(memreel)
            wait_until(lambda: not living_members(memreel.pid), "every process has ended")
        return result

    def assert_prefix_of_the_truth(self):
        info = self.info()
        made = info["allocations"]
        live = sum(size_of(block) for block in range(max(0, made - SLOTS), made))
        freed_next = size_of(made - SLOTS) if made >= SLOTS else 0
        self.assertIn(info["end_bytes"], [live, live - freed_next], made)
        self.assertEqual(info["anomalies"], 0)
        return info

    def test_program_is_killed(self):
        for _ in range(self.KILLS):
            result = self.interrupt(10**12, lambda _: os.kill(self.progress()[1], signal.SIGKILL))
            self.assert_status(result, 137)
            info = self.assert_prefix_of_the_truth()
            self.assertTrue(info["complete"])
            self.assertIn(info["allocations"] - self.progress()[0], [0, 1])

    def test_collector_is_killed(self):
        for _ in range(self.KILLS):
            self.assertEqual(self.interrupt(4 * COUNT, lambda memreel: memreel.kill()).stdout, "done\n")
            self.assert_prefix_of_the_truth()

    def test_output_stops_growing(self):
        def limit_size(memreel):
            size = (self.folder / "t.reel").stat().st_size + self.random.randrange(3000)
            resource.prlimit(memreel.pid, resource.RLIMIT_FSIZE, (size, size))
            # The program has no end of its own, so the trace must meet the limit.
            self.assertIn(b"File too large", memreel.stderr.readline())
            made, pid = self.progress()
            wait_until(lambda: self.progress()[0] > made + COUNT, "the program has run on")
            os.kill(pid, signal.SIGTERM)

        for _ in range(20):
            self.assert_status(self.interrupt(10**12, limit_size), 128 + signal.SIGTERM)
            self.assertFalse(self.assert_prefix_of_the_truth()["complete"])


class CommandFaults(MemreelTest):
    def setUp(self):
        super().setUp()
        self.record(self.build("countable.c"), "100000")

    def kill_at_random(self, arguments, check):
        start = time.monotonic()
        self.memreel(*arguments)
        whole = time.monotonic() - start
        check()
        generator = random.Random(9)
        for _ in range(20):
            with started([MEMREEL, *arguments], self.folder) as process:
                time.sleep(whole * generator.random())
                process.send_signal(generator.choice([signal.SIGKILL, signal.SIGTERM]))
                finish(process)
            check()

    def test_symbolize(self):
        self.shell("mkdir kept; cp countable kept; strip countable")
        self.record("./countable", "100000")
        trace, symbolize = self.folder / "t.reel", ["symbolize", "t.reel", "--symbols", "kept"]
        before, unnamed = trace.read_bytes(), self.live_stacks()
        self.memreel(*symbolize)
        after, named = trace.read_bytes(), self.live_stacks()
        self.assertNotEqual(named, unnamed)

        def opens_and_can_be_finished():
            self.assertIn(self.live_stacks(), [unnamed, named])
            self.memreel(*symbolize)
            self.assertEqual(self.live_stacks(), named)
            self.memreel("verify", trace)
            trace.write_bytes(before)

        # A signal seldom meets so short a write. As it only appends, a cut copy is what it would leave.
        self.assertEqual(after[: len(before)], before)
        for size in range(len(before) + 1, len(after), (len(after) - len(before)) // 12):
            trace.write_bytes(after[:size])
            opens_and_can_be_finished()
        self.kill_at_random(symbolize, opens_and_can_be_finished)

    def test_import(self):
        self.memreel("export", "t.reel", "--format", "mtrace", "-o", "t.mtrace")

        def whole_or_absent():
            output = self.folder / "imported.reel"
            if output.exists():
                self.assertEqual(self.info(output)["allocations"], 100000)
                self.memreel("verify", output)
                output.unlink()
            self.assertEqual(
                {path.name for path in self.folder.iterdir()}, {"countable", "progress", "t.mtrace", "t.reel"}
            )

        command = ["import", "t.mtrace", "-o", "imported.reel"]
        self.kill_at_random(command, whole_or_absent)
        # A signal seldom meets the calls that give the file its name.
        for call in ["fdatasync", "linkat", "/^rename"]:
            run(["strace", "-f", f"--inject={call}:signal=KILL", MEMREEL, *command], self.folder)
            self.assertEqual((self.folder / "imported.reel").exists(), call == "/^rename", call)
            whole_or_absent()
