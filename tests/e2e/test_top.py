"""`top`, in a real terminal that tmux provides, and without one."""
import contextlib
import os
import re
import shlex
import signal
from pathlib import Path

from attach_support import children_of, running
from driven_support import DrivenTest, drive
from support import MEMREEL, finish, run, wait_until


class Terminal:
    """A tmux server of its own, in which a shell runs one command and then prints its status."""

    def __init__(self, folder, command):
        self.folder = folder
        afterwards = "echo status $?; stty -a | grep -o ' -*echo '; read line"
        script = f"trap : INT; {shlex.join(map(str, command))}; {afterwards}"
        self.tmux("new-session", "-d", "-x", "100", "-y", "20", "sh", "-c", script)

    def tmux(self, *arguments):
        tmux = ["tmux", "-u", "-f", "/dev/null", "-S", self.folder / "tmux"]
        result = run([*tmux, *arguments], self.folder, {"TMPDIR": str(self.folder)})
        assert result.returncode == 0, result.stderr
        return result.stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", str(width), "-y", str(height))

    def expect(self, pattern):
        shown = ""

        def matches():
            nonlocal shown
            shown = self.tmux("capture-pane", "-p")
            return re.search(pattern, shown, re.S)

        try:
            wait_until(matches, f"the screen matches {pattern}", pause=0.05)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{shown}") from None
        return shown

    def top_pid(self):
        return children_of(int(self.tmux("display-message", "-p", "#{pane_pid}")))[0]

    def quit(self, key="q"):
        self.press(key)
        return self.expect(r"status 0\n echo")


class TopTest(DrivenTest):
    @contextlib.contextmanager
    def top(self, *arguments):
        terminal = Terminal(self.folder, [MEMREEL, "top", *arguments])
        try:
            yield terminal
        finally:
            terminal.tmux("kill-server")

    @contextlib.contextmanager
    def unrecorded_server(self):
        with running([self.build("driven_server.c")], self.folder) as process:
            drive(process, "rrr")
            yield process

    def test_keys_on_a_growing_trace(self):
        with self.serving() as process, self.top("t.reel") as top:
            drive(process, "crrrr")
            top.expect(
                r"▼Live.*48.8 KiB[^\n]*renew_cache.*3.91 KiB[^\n]*remember \(driven_server.c:\d+\) ← main"
            )
            top.press("a")
            top.expect(r"▼Allocs/s.*remember.*renew_cache")
            top.press("Down", "Enter")
            top.expect(r"Callers of renew_cache.*The selected stack\n  renew_cache[^\n]*\n  main")
            top.press("Escape")
            top.expect(r"Site.*remember")
            top.press("m")
            top.expect(r'since mark:top-1.*Marked "top-1"')
            top.press("s")
            top.expect(r'Took the snapshot "top-2"')
            self.assertEqual(self.query("holders", "t.reel", "--at", "top-2")["bytes"], 54000)
            self.assert_status(finish(process), 7)
            top.expect(r"^complete")
            top.press("m")
            top.expect("not being recorded")
            top.quit()

    def test_any_size_and_any_name(self):
        program = self.build("driven_server.c")
        self.shell(f"objcopy --strip-debug --redefine-sym 'remember=\x1b[2J\x07漢字' {program}")
        self.record(program, "\x1b]0;title\x07", stdin="rc", status=7)
        with self.top("t.reel") as top:
            top.expect(r"\\x1b\]0;title.*RSS +Curve.*\\x1b\[2J\\x07漢字")
            top.resize(40, 8)
            top.expect(r"▼Live +Site\n 48.8 KiB  renew_cache")
            for width, height in (1, 1), (3, 2), (200, 6):
                top.resize(width, height)
                top.press("End", "Enter", "PPage", "Left")
            top.resize(150, 30)
            top.expect(r"Blocks.*Trend +Site.*q quit")
            top.quit("C-c")

    def test_an_attach_leaves_nothing_behind(self):
        with self.unrecorded_server() as process, self.top("-p", process.pid) as top:
            top.expect(r"2.93 KiB[^\n]*\[before attach\]")
            drive(process, "r")
            top.expect(r"1000 B[^\n]*remember")
            top.quit()
            self.assertEqual(list(self.folder.glob("memreel-top-*")), [])
            self.assertNotIn("memreel-rings", Path(f"/proc/{process.pid}/maps").read_text())

    def test_a_killed_top_still_detaches(self):
        with self.unrecorded_server() as process, self.top("-p", process.pid, "-o", "t.reel") as top:
            top.expect("before attach")
            os.kill(top.top_pid(), signal.SIGKILL)
            wait_until(lambda: self.info()["complete"], "the recording has detached")
            drive(process, "r")

    def test_without_a_terminal_it_prints_once(self):
        self.record(self.build("driven_server.c"), stdin="crr", status=7)
        self.assertRegex(self.memreel("top", "t.reel").stdout, r"(?s)renew_cache.*remember")
        sites = self.query("top", "t.reel", "--sort", "allocations")["sites"]
        self.assertEqual(
            [(site["function"], site["live_bytes"]) for site in sites],
            [("remember", 2000), ("renew_cache", 50000)],
        )
        self.assertEqual(sites[0]["resident_bytes"], 2000)
        with self.unrecorded_server() as process:
            self.assertIn(
                "[before attach]", self.memreel("top", "-p", str(process.pid), "--for", "10ms").stdout
            )

    def test_bad_usage_is_explained(self):
        for cause, *arguments in [
            ("either a trace or -p",),
            ("go with -p", "t.reel", "--for", "1s"),
            ("No such file", "t.reel"),
            ("not a duration", "-p", "nobody", "--for", "soon"),
            ("takes a whole number", "-p", "nobody"),
        ]:
            self.assertIn(cause, self.memreel("top", *arguments, status=2).stderr)
