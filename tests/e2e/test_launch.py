"""How `record` starts a program, and what it says of one that it cannot record."""
import os
import re
import shutil
import signal

from support import MEMREEL, MemreelTest, bytes_under, run


def install(home):
    shutil.copytree(MEMREEL.parents[1] / "lib/memreel", home / "lib/memreel", dirs_exist_ok=True)
    (home / "bin").mkdir(exist_ok=True)
    return shutil.copy(MEMREEL, home / "bin")


class ExitStatus(MemreelTest):
    def test_is_the_programs(self):
        for status in [0, 1, 2, 126, 255]:
            with self.subTest(status):
                self.record("sh", "-c", f"exit {status}", status=status)
                self.assert_sound()

    def test_is_128_plus_the_signal(self):
        for number in [signal.SIGHUP, signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM]:
            with self.subTest(number.name):
                self.record(
                    "env", "--default-signal", "sh", "-c", f"kill -{number:d} $$", status=128 + number
                )
                self.assert_sound()

    def test_is_127_for_a_missing_program(self):
        for program in ["./missing", "no-such-program"]:
            with self.subTest(program):
                result = self.record(program, status=127, env={"PATH": "/usr/bin:/bin"})
                self.assertIn(program, result.stderr)
                self.assertEqual(result.stdout, "")

    def test_is_126_for_what_cannot_be_executed(self):
        self.shell("echo text > plain.txt; mkdir folder")
        for program in ["./plain.txt", "./folder"]:
            with self.subTest(program):
                self.assertIn(program, self.record(program, status=126).stderr)

    def test_is_2_without_a_program(self):
        self.assertTrue(self.record(status=2).stderr)


class UnrecordablePrograms(MemreelTest):
    def assert_said(self, result, pattern):
        self.assertRegex(result.stderr, pattern)
        caveats = [caveat for trace in self.traces() for caveat in self.info(trace)["caveats"]]
        self.assertRegex("\n".join(caveats), pattern)

    def test_static_program_runs_with_a_message(self):
        for flag in ["-static", "-static-pie"]:
            with self.subTest(flag):
                result = self.record(self.build("hold.c", flag), "100", "3", status=3)
                self.assertEqual(result.stdout, "held 100\n")
                self.assertIn("statically linked", result.stderr)

    def test_static_program_behind_a_script(self):
        self.build("hold.c", "-static")
        for line in ["./hold 100 3; exit $?", "exec ./hold 100 3"]:
            with self.subTest(line):
                script = self.folder / "launch"
                script.write_text(f"#!/bin/sh\n{line}\n")
                script.chmod(0o755)
                result = self.record(script, status=3)
                self.assertEqual(result.stdout, "held 100\n")
                self.assertIn("statically linked", result.stderr)

    def test_static_program_behind_a_launcher(self):
        launcher, program = self.build("launcher.c"), self.build("hold.c", "-static")
        for way in ["exec", "fork", "clone", "spawn"]:
            with self.subTest(way):
                self.assert_said(
                    self.record(launcher, way, "here", program, "100"), "hold is statically linked"
                )

    def test_program_that_cannot_reach_the_collector(self):
        launcher = self.build("launcher.c")
        for way in ["exec", "fork", "clone", "spawn", "system"]:
            with self.subTest(way):
                result = self.record(launcher, way, "sandbox", "/bin/echo")
                self.assertEqual(result.stdout, "\n")
                self.assert_said(result, "/bin/.* forbids connecting")

    def test_program_that_cannot_read_the_recorder(self):
        for preload in ["", "libc.so.6"]:
            with self.subTest(preload):
                script = "rm tools/lib/memreel/libmemreel-recorder.so; /usr/bin/env; exec /usr/bin/env"
                record = [install(self.folder / "tools"), "record", "-o", "t.reel", "--"]
                command = ["env", f"LD_PRELOAD={preload}", "sh", "-c", script]
                result = self.assert_status(run(record + command, self.folder), 0)
                self.assert_said(
                    result, "/usr/bin/env .* cannot read .*libmemreel-recorder.so.* could not lend"
                )
                self.assertNotIn("ld.so", result.stderr)
                self.assertEqual(re.findall(r"^LD_PRELOAD=(.*)", result.stdout, re.M), 2 * preload.split())

    def test_setuid_program_runs_with_a_message(self):
        command = ["/bin/mount", "--version"]
        if os.geteuid() == 0:
            # For root, only a program of another owner changes the user.
            command = [self.build("hold.c"), "100"]
            shutil.chown(command[0], "nobody")
            command[0].chmod(0o4755)
        result = self.record(*command)
        self.assertEqual(result.stdout, run(command, self.folder).stdout)
        self.assertIn("setuid", result.stderr)

        # The kernel then ignores the bit, as in many services and containers.
        without_privileges = ["setpriv", "--no-new-privs", MEMREEL, "record", "-o", "t.reel", "--"]
        for launcher in [[], ["env"]]:
            self.assertNotIn("setuid", run([*without_privileges, *launcher, *command], self.folder).stderr)
            self.assertGreater(self.info(self.traces()[-1])["allocations"], 0)

    def test_ordinary_program_gets_no_such_message(self):
        program = self.build("hold.c")
        for launcher in [[], [self.build("launcher.c"), "clone", "here"]]:
            result = self.record(*launcher, program, "100")
            self.assertNotRegex(result.stderr, "cannot be recorded|not recorded")
            self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 100)


class Installation(MemreelTest):
    def test_path_with_the_separators_of_ld_preload(self):
        copy = install(self.folder / "my tools: new")
        self.build("hold.c")
        command = [
            copy,
            "record",
            "-o",
            "t.reel",
            "--",
            "sh",
            "-c",
            "./hold 100; cd /; env -i $OLDPWD/hold 20",
        ]
        result = self.assert_status(run(command, self.folder), 0)
        self.assertNotIn("ld.so", result.stderr)
        self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 120)

    def test_started_through_a_symbolic_link(self):
        (self.folder / "link").symlink_to(MEMREEL)
        self.assert_status(
            run(["./link", "record", "-o", "t.reel", "--", self.build("hold.c"), "100"], self.folder), 0
        )
        self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 100)
