"""`mark`, `snapshot` and `stop` on a running recording, and `growth` between their instants."""
import os
import re
import shutil
import unittest
from pathlib import Path

from driven_support import DrivenTest, drive
from support import MEMREEL, finish, listener, run, wait_until

STOP_WITHOUT_CHECK = r"""
import socket, sys
connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
connection.connect("\0" + sys.argv[1])
try:
    connection.send(bytes([2, 0, 0]))
    print("answered" if connection.recv(4096) else "closed")
except ConnectionError:
    print("closed")
"""


def control_socket_of(pid):
    own = {os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir() if link.exists()}
    listed = re.findall(r"(\d+) @(memreel-control-\w+)", Path("/proc/net/unix").read_text())
    return next(name for inode, name in listed if f"socket:[{inode}]" in own)


class ControlTest(DrivenTest):
    def grown(self, trace, *flags):
        return {
            site["function"]: site["delta_bytes"] for site in self.query("growth", trace, *flags)["sites"]
        }

    def test_marks_are_in_order_and_can_be_queried_at_once(self):
        with self.serving() as process:
            drive(process, "c")
            self.memreel("mark", "t.reel", "0")
            for turn in range(1, 6):
                drive(process, "cr" * turn)
                self.memreel("mark", "t.reel", str(turn))
                drive(process, "r")
                span = ["--since", "mark:0", "--until", f"mark:{turn}"]
                self.assertEqual(
                    self.grown("t.reel", *span), {"remember": 1000 * (turn * (turn + 3) // 2 - 1)}
                )
            self.assert_status(finish(process), 7)
        self.assert_sound()
        self.assertRegex(
            self.memreel("growth", "t.reel").stdout, r"\+19.5 KiB .* remember driven_server.c:\d+"
        )

    def test_a_snapshot_has_all_blocks_so_far(self):
        for flags in [], ["--snapshot", "none"]:
            with self.subTest(flags), self.serving(*flags) as process:
                drive(process, "rrr")
                (taken,) = self.query("snapshot", "t.reel", "--name", "three")["traces"]
                self.assertEqual((taken["count"], taken["bytes"]), (3, 3000))
                drive(process, "r")
                self.assertEqual(self.query("holders", "t.reel", "--at", "three")["bytes"], 3000)
                self.assert_status(finish(process), 7)

    def test_a_mark_waits_for_its_snapshot(self):
        with self.serving("--snapshot", "marks") as process:
            drive(process, "rr")
            self.memreel("mark", "t.reel", "two")
            self.assertEqual(self.query("leaks", "t.reel")["reachable_bytes"], 2000)
            self.assert_status(finish(process), 7)

    def test_stop_finishes_all_traces_and_the_program_runs_on(self):
        with self.serving() as process:
            drive(process, "rwr")
            # The worker's trace may not be on disk before a mark has reached it.
            self.assertEqual(len(self.query("mark", "t.reel", "forked")["traces"]), 2)
            self.assertEqual(len(self.query("stop", self.traces()[1])["traces"]), 2)
            finished = [trace.read_bytes() for trace in self.traces()]
            drive(process, "rwr")
            self.assertIn("not being recorded", self.memreel("mark", "t.reel", "late", status=2).stderr)
            self.assert_status(finish(process), 7)
        self.assertEqual([trace.read_bytes() for trace in self.traces()], finished)
        self.assertEqual(self.grown("t.reel"), {"remember": 2000})
        self.assert_sound(complete=False)

    def test_the_first_trace_stands_for_all_processes(self):
        def reached(*arguments):
            return [trace["trace"] for trace in self.query(*arguments)["traces"]]

        # The first trace is that of `env`, and has ended.
        with self.serving(launcher=["env"]) as process:
            drive(process, "w")
            server, worker = reached("mark", "t.reel", "both")
            self.assertEqual(reached("mark", ".", "folder"), [server, worker])
            self.assertEqual(reached("mark", worker, "own", "--no-children"), [worker])
            self.assertEqual(reached("snapshot", "t.reel"), [server, worker])
            self.assertEqual(reached("snapshot", worker), [worker])
            self.assertEqual(self.grown(worker, "--until", "mark:both"), {"remember": 1000})
            self.assert_status(finish(process), 7)

    def test_a_sampled_recording_takes_marks_but_no_snapshot(self):
        with self.serving("--sample", "1") as process:
            drive(process, "rr")
            self.assertIn("--sample", self.memreel("snapshot", "t.reel", status=2).stderr)
            self.memreel("mark", "t.reel", "two")
            self.assertEqual(self.grown("t.reel", "--until", "mark:two"), {"remember": 2000})
            self.assert_status(finish(process), 7)

    def test_a_trace_that_is_replaced_to_drop_its_start(self):
        with self.serving("--keep-time", "1s") as process:
            drive(process, "rr")

            def has_dropped():
                drive(process, "c" * 50)
                return self.info()["first_seconds"] > 0

            wait_until(has_dropped, "the start is dropped", pause=0.1)
            # A slow machine may drop a mark before it is queried, so only what stays is checked.
            self.memreel("mark", "t.reel", "late")
            self.assertEqual(self.query("snapshot", "t.reel")["traces"][0]["bytes"], 52000)
            drive(process, "r")
            self.memreel("stop", "t.reel")
            self.assertEqual(self.query("growth", "t.reel")["live_bytes"], 53000)
            self.assertLessEqual(self.grown("t.reel").get("remember", 0), 1000)
            self.assertIn("was dropped", self.memreel("growth", "t.reel", "--since", "0s").stderr)
            self.assert_status(finish(process), 7)

    def test_a_listener_has_the_mark_when_the_command_returns(self):
        with listener(self.folder) as (address, _), self.serving(output=["--connect", address]) as process:
            drive(process, "r")
            wait_until(lambda: list(self.folder.glob("*.reel")), "the listener has a trace")
            (trace,) = self.folder.glob("*.reel")
            self.memreel("mark", trace, "one")
            self.assertEqual(self.grown(trace, "--until", "mark:one"), {"remember": 1000})
            self.assert_status(finish(process), 7)

    def test_bad_requests_are_explained(self):
        self.assertIn("No such file", self.memreel("stop", "t.reel", status=2).stderr)
        self.assertIn("no trace in", self.memreel("stop", ".", status=2).stderr)
        with self.serving() as process:
            self.assertIn("needs a name", self.memreel("mark", "t.reel", "", status=2).stderr)
            self.assertIn("too long", self.memreel("mark", "t.reel", "x" * 5000, status=2).stderr)
            self.assertIn("\\x1b[2J", self.memreel("mark", "t.reel", "\x1b[2J").stdout)
            self.assert_status(finish(process), 7)
        self.assertIn("has ended", self.memreel("snapshot", "t.reel", status=2).stderr)

    @unittest.skipUnless(os.geteuid() == 0, "only root can act as a second user")
    def test_another_user_is_refused_by_both_ends(self):
        as_nobody = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        self.folder.chmod(0o755)
        copy = shutil.copy(MEMREEL, self.folder)
        with self.serving() as process:
            self.memreel("mark", "t.reel", "mine")
            (self.folder / "t.reel").chmod(0o644)
            refused = self.assert_status(run([*as_nobody, copy, "stop", "t.reel"], self.folder), 2)
            self.assertIn("only the user who started", refused.stderr)

            # The recording must not rely on the command's own check.
            client = ["/usr/bin/python3", "-c", STOP_WITHOUT_CHECK, control_socket_of(process.pid)]
            self.assertEqual(self.assert_status(run(as_nobody + client, self.folder), 0).stdout, "closed\n")
            self.memreel("mark", "t.reel", "still mine")
            self.assertEqual(run(client, self.folder).stdout, "answered\n")
            self.assert_status(finish(process), 7)
