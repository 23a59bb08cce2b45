"""However a recording is interrupted, the program gets the signal once and the trace is finished."""
import fcntl
import os
import signal
import termios

from support import MemreelTest, bytes_under, finish

ONE_SIGINT = "1 SIGINT, 0 SIGTERM\n"
ONE_SIGTERM = "0 SIGINT, 1 SIGTERM\n"


class Signals(MemreelTest):
    def check(self, send, expected, **options):
        with self.recording(self.build("count_signals.c"), **options) as memreel:
            send(memreel.pid)
            result = finish(memreel)
        self.assert_status(result, 7)
        self.assertEqual(result.stdout, expected)
        self.assert_sound()
        stacks = self.live_stacks()
        self.assertEqual(bytes_under(stacks, "before_signal"), 1000)
        self.assertEqual(bytes_under(stacks, "after_signal"), 2000)

    def test_ctrl_c_on_a_terminal(self):
        keyboard, terminal = os.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        self.check(
            lambda _: os.write(keyboard, b"\x03"),
            ONE_SIGINT,
            stdin=terminal,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def test_sigint_to_memreel_alone(self):
        self.check(lambda pid: os.kill(pid, signal.SIGINT), ONE_SIGINT)

    def test_sigterm_to_memreel_alone(self):
        self.check(lambda pid: os.kill(pid, signal.SIGTERM), ONE_SIGTERM)

    def test_sigint_to_the_process_group(self):
        self.check(lambda pid: os.killpg(pid, signal.SIGINT), ONE_SIGINT)

    def test_sigterm_to_the_process_group(self):
        self.check(lambda pid: os.killpg(pid, signal.SIGTERM), ONE_SIGTERM)

    def test_program_without_a_handler_dies_of_it(self):
        with self.recording("sh", "-c", ": > ready; while :; do :; done") as memreel:
            memreel.send_signal(signal.SIGTERM)
            self.assert_status(finish(memreel), 128 + signal.SIGTERM)
        self.assert_sound()
