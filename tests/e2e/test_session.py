"""How the recorder's session begins and ends, and how it gives way to the program."""
import sys

from support import MEMREEL, ROOT, MemreelTest, bytes_under, run

MADV_DONTFORK, MADV_WIPEONFORK = "10", "18"

# Greets the collector of its own recording as a recorder of a later version would.
LATER_RECORDER = """
import os, socket, struct
name, secret, _ = os.environ["MEMREEL_SESSION"].split(":", 2)
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as collector:
    collector.connect("\\0" + name)
    collector.send(secret.encode() + struct.pack("<4Q", 0, 0, 1000, 0))
    assert collector.recv(1) == b""
"""


class Session(MemreelTest):
    def caveats(self, trace="t.reel"):
        return " ".join(self.info(trace)["caveats"])

    def test_ends_and_begins_again(self):
        rounds = 12
        self.record(self.build("sessions.c"), str(rounds))
        stacks = {trace: self.live_stacks(trace) for trace in self.traces()}
        kept = {bytes_under(found, "while_recorded"): trace for trace, found in stacks.items()}
        self.assertEqual(sorted(kept), [1000 * round for round in range(1, rounds + 1)])
        for size, trace in kept.items():
            is_last = size == 1000 * rounds
            self.assertEqual(bytes_under(stacks[trace], "while_ended"), 0)
            self.assertEqual(self.info(trace)["complete"], is_last)
            self.assertEqual("it ended the recording" in self.caveats(trace), not is_last)
        # The later ones may see a block freed whose allocation came before them.
        self.assertEqual(self.info()["anomalies"], 0)

    def test_gives_way_at_a_limit(self):
        program = self.build("fills_limit.c")
        for step in "malloc", "realloc", "mmap", "thread":
            with self.subTest(step):
                self.assert_status(run([program, step], self.folder), 0)
                self.assertIn("make room", self.record(program, step).stderr)
                self.assertIn("make room", self.caveats())
                self.assertEqual(bytes_under(self.live_stacks(), "member_keeps"), 4000)
                self.assert_sound(complete=False)

    def test_goes_on_where_giving_way_would_not_help(self):
        self.record(self.build("fills_limit.c"), "too-much")
        self.assert_sound()

    def record_refusing(self, *advice):
        command = [MEMREEL, "record", "-o", "t.reel", "--", self.build("three_forks.c")]
        self.assert_status(run([self.build("refuse_advice.c"), *advice, *command], self.folder), 0)

    def test_follows_forks_without_wipe_on_fork(self):
        self.record_refusing(MADV_WIPEONFORK, MADV_WIPEONFORK)
        children = sorted(bytes_under(self.live_stacks(trace), "child_keeps") for trace in self.traces())
        self.assertEqual(children, [0, 0, 100, 100])
        self.assertEqual(bytes_under(self.live_stacks("t.reel"), "parent_keeps"), 21)
        self.assert_sound()

    def test_says_when_it_cannot_see_forks(self):
        self.record_refusing(MADV_WIPEONFORK, MADV_DONTFORK)
        self.assertIn("MADV_DONTFORK", self.caveats())
        self.assertFalse(self.info()["complete"])

    def test_says_that_versions_differ(self):
        self.assertIn("another version", self.record(sys.executable, "-c", LATER_RECORDER).stderr)
        self.assertIn("another version", self.caveats(self.traces()[1]))

    def test_sampling_never_waits_for_a_suspended_thread(self):
        self.record(self.build("suspended_thread.c", f"-I'{ROOT}/include'"), flags=["--sample", "4k"])
        self.assert_sound()
