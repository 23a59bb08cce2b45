"""What quiet processes cost the collector, and what happens at its limits."""
import os
import resource
import signal
import sys
from pathlib import Path

from support import MEMREEL, MemreelTest, bytes_under, finish, started, wait_until


def open_files_limit(soft, hard):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


class ManyProcesses(MemreelTest):
    def test_sleeping_processes_cost_no_thread_and_two_descriptors_each(self):
        children = 40
        with self.recording(self.build("crowd.c"), str(children)) as memreel:

            def is_frugal():
                threads, files = (len(os.listdir(f"/proc/{memreel.pid}/{name}")) for name in ("task", "fd"))
                return threads <= 4 and files <= 2 * children + 24

            wait_until(is_frugal, "the collector has given up what idle processes do not need")
            self.assert_status(finish(memreel), 0)
        stacks = self.live_stacks()
        self.assertEqual(bytes_under(stacks, "before_sleep"), 777 * children)
        self.assertEqual(bytes_under(stacks, "after_sleep"), 333 * children)
        self.assertIn("Resident", self.memreel("report", self.traces()[-1]).stdout)

    def test_processes_past_the_limit_on_descriptors_run_and_are_named(self):
        with self.recording(self.build("crowd.c"), "40", preexec_fn=open_files_limit(64, 64)) as memreel:
            result = self.assert_status(finish(memreel), 0)
        unrecorded = 41 - len(self.traces())
        self.assertIn(unrecorded, range(2, 35))
        self.assertIn("ulimit -n", result.stderr)
        self.assertIn(f"In all, {unrecorded} processes ran unrecorded.", self.info()["caveats"])
        self.assert_sound()
        self.memreel("check", "t.reel", "--max-peak", "1G", status=2)

    def test_only_the_collector_gets_a_higher_limit_on_descriptors(self):
        script = f"ulimit -n; exec {self.build('crowd.c')} 40"
        with self.recording("sh", "-c", script, preexec_fn=open_files_limit(64, 1024)) as memreel:
            result = self.assert_status(finish(memreel), 0)
        self.assertEqual((result.stdout, len(self.traces())), ("64\n", 42))

    def test_a_stopped_process_has_its_last_events_in_the_file(self):
        script = (
            "import os, signal; kept = bytearray(7_654_321); open('ready', 'w'); os.kill(os.getpid(), 19)"
        )
        with self.recording(sys.executable, "-c", script) as memreel:
            wait_until(lambda: self.info()["peak_bytes"] > 7_654_321, "the block is in the trace")
            pid = self.info()["pid"]
            wait_until(lambda: ") T " in Path(f"/proc/{pid}/stat").read_text(), "the program has stopped")
            os.kill(pid, signal.SIGCONT)
            self.assert_status(finish(memreel), 0)
        self.assert_sound()


class MissedChildren(MemreelTest):
    def launch(self, *arguments):
        return self.record(self.build("raw_launcher.c"), *arguments)

    def assert_missed(self, stderr, words):
        self.assertIn(words, stderr)
        self.assertEqual(len([caveat for caveat in self.info()["caveats"] if words in caveat]), 1)
        self.memreel("check", "t.reel", "--max-peak", "1G", status=2)

    def assert_named_while_it_runs(self, mode):
        command = [MEMREEL, "record", "-o", "t.reel", "--", self.build("raw_launcher.c"), mode, "/bin/cat"]
        with started(command, self.folder) as memreel:
            warning = memreel.stderr.readline().decode()
            self.assert_status(finish(memreel), 0)
        self.assert_missed(warning, "/cat ran unrecorded")

    def test_a_child_with_a_clean_environment_is_named_while_it_runs(self):
        self.assert_named_while_it_runs("clean")

    def test_so_is_a_program_that_replaces_its_launcher(self):
        self.assert_named_while_it_runs("replace")

    def test_a_child_that_ends_at_once_is_noticed_too(self):
        self.assert_missed(self.launch("clean", "/bin/ls").stderr, "unrecorded")

    def test_a_child_that_keeps_the_environment_is_recorded(self):
        self.launch("inherit", "/bin/sleep", "0.2")
        self.assertEqual([self.info(trace)["caveats"] for trace in self.traces()], [[], []])

    def test_a_child_that_runs_no_program_is_no_gap(self):
        self.launch("helper", "none")
        self.assertEqual(self.info()["caveats"], [])
