"""An attach must not disturb the program. release_attach.py does the same at length."""
import errno
import os
import signal
from pathlib import Path

from attach_support import JOBS, RARER_JOBS, RESTLESS_JOBS, STORMY_JOBS, AttachTest, status_field
from support import MEMREEL, finish, started, wait_until


class Harm(AttachTest):
    def test_many_threads_at_once(self):
        with self.busy(*JOBS) as busy:
            self.attach_in_rounds(busy, 3)

    def test_calls_that_transfer_in_steps(self):
        with self.busy(*RARER_JOBS) as busy:
            self.attach_in_rounds(busy, 3)

    def test_ignored_signals_wake_no_thread(self):
        with self.busy(*STORMY_JOBS) as busy:
            self.attach_in_rounds(busy, 3)

    def test_frequent_snapshots_disturb_no_call_and_let_timeouts_pass(self):
        jobs = STORMY_JOBS + RARER_JOBS
        with self.busy(*jobs) as busy, self.attached(busy.pid, "--snapshot", "every:5ms"):
            busy.settle()
            self.assert_unharmed(busy)

    def test_threads_that_never_rest(self):
        with self.busy(*RESTLESS_JOBS) as busy:
            self.assertIn("listing the blocks", self.attach_briefly(busy.pid, "--no-children").stderr)
            self.assertEqual(self.info()["anomalies"], 0)
            self.assert_unharmed(busy)

    def test_each_kind_of_thread_can_be_the_borrowed_one(self):
        for job in "registers", "churn", "sleep", "epoll", "write", "recv", "sendfile", "device":
            with self.subTest(job), self.busy(job) as busy:
                self.attach_briefly(busy.pid, "--snapshot", "none")
                self.assert_unharmed(busy)

    def test_signal_for_the_borrowed_thread_still_interrupts_its_wait(self):
        def signal_during_errand(busy):
            wait_until(lambda: status_field(busy.pid, "State").startswith("S"), "it waits")
            command = [MEMREEL, "record", "-o", "t.reel", "-p", str(busy.pid), "--for", "1ms"]
            with started(command, self.folder) as memreel:
                while int(status_field(busy.pid, "SigBlk"), 16) == 0 and memreel.poll() is None:
                    pass
                # memreel keeps the thread on its errand for as long as it is stopped itself.
                memreel.send_signal(signal.SIGSTOP)
                is_borrowed = int(status_field(busy.pid, "SigBlk"), 16) != 0
                if is_borrowed:
                    os.kill(busy.pid, signal.SIGUSR1)
                memreel.send_signal(signal.SIGCONT)
                self.assert_status(finish(memreel), 0)
                return is_borrowed

        with self.busy("pause") as busy:
            wait_until(lambda: signal_during_errand(busy), "a signal has come at the right moment")
            wait_until(lambda: busy.counts()[0].rounds == 2, "the wait has ended")
            self.assertEqual(int(status_field(busy.pid, "SigBlk"), 16), 0)

    def test_ctrl_z_does_not_leave_the_program_waiting(self):
        with self.obedient() as program, self.attached(program.pid) as memreel:
            self.assertTrue(int(status_field(memreel.pid, "SigBlk"), 16) >> (signal.SIGTSTP - 1) & 1)

    def test_a_failure_between_two_hooks_leaves_no_false_events(self):
        with self.busy("malloc") as busy:
            result = self.attach_briefly(
                busy.pid, env=self.with_fault(f"poke 10 fail {errno.ENOMEM}"), status=2
            )
            self.assertIn("Cannot allocate memory", result.stderr)
            self.assertEqual(self.info()["allocations"], 0)
            self.assertIn("The attach failed", " ".join(self.info()["caveats"]))
            self.assert_unharmed(busy)

    def test_a_full_disk_fails_the_attach_and_not_the_program(self):
        with self.busy("malloc") as busy:
            for write in 1, 3:
                fault = self.with_fault(f"write {write} break {errno.ENOSPC}")
                self.assertIn("No space left", self.attach_briefly(busy.pid, env=fault, status=2).stderr)
            self.assert_unharmed(busy)

    def test_memreel_is_killed(self):
        self.kill_at_seeded_calls(JOBS, range(3))

    def test_no_call_is_missed_in_the_hooks_that_a_killed_memreel_has_left(self):
        with self.busy("calloc_only") as busy:
            for _ in range(10):
                self.remove_traces()
                with started([MEMREEL, "record", "-p", str(busy.pid), "-o", "t.reel"], self.folder) as killed:
                    self.assertIn(b"attached to", killed.stderr.readline())
                    killed.kill()
                    killed.wait()
                self.attach_briefly(busy.pid)
                self.assertEqual(self.info()["anomalies"], 0)
            self.assert_unharmed(busy)

    def test_process_that_was_stopped_meanwhile_stays_stopped(self):
        def is_stopped():
            return status_field(program.pid, "State").startswith("T")

        with self.obedient() as program:
            with self.attached(program.pid):
                os.kill(program.pid, signal.SIGSTOP)
                wait_until(is_stopped, "it has stopped")
            wait_until(is_stopped, "it has stopped again")
            os.kill(program.pid, signal.SIGCONT)
            program.do("intact")
            self.attach_briefly(program.pid)
            self.assertNotIn("memreel-rings", Path(f"/proc/{program.pid}/maps").read_text())
