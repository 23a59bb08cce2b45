"""What the recorder brings into a program."""
import mmap
import re
import sys
from pathlib import Path

from support import MEMREEL, ROOT, MemreelTest, bytes_under

RECORDER = MEMREEL.parents[1] / "lib/memreel/libmemreel-recorder.so"


class RecorderLibrary(MemreelTest):
    def test_needs_only_libc(self):
        needed = re.findall(r"NEEDED.*\[(.*)\]", self.shell(f"readelf -d '{RECORDER}'").stdout)
        self.assertEqual(needed, ["libc.so.6"])

    def test_has_no_variable_that_is_initialised_at_run_time(self):
        # Hooks run before initialisers do, which would then wipe what the hooks have stored.
        symbols = self.shell(f"nm '{RECORDER}'").stdout
        self.assertIn(" malloc\n", symbols)
        self.assertNotIn("_GLOBAL__sub_I", symbols)

    def test_every_variable_has_a_rule_for_fork(self):
        listed = set(re.findall(r"\w+", (ROOT / "src/recorder/session/globals.hpp").read_text()))
        symbols = self.shell(f"nm --demangle --format=sysv '{RECORDER}'").stdout
        # Zeroed variables. Those with a first value are nearly all functions that are looked up.
        names = re.findall(r"^(?:.*::)?([a-z][a-z_]+) *\|.*\|\.t?bss$", symbols, re.M)
        self.assertIn("session", names)
        self.assertEqual(set(names) - listed, set())

    def test_says_what_another_namespace_hides(self):
        for call, expected in [("dlopen(", False), ("dlmopen(ctypes.c_long(-1), ", True)]:
            load = f"assert ctypes.CDLL(None).{call}b'libm.so.6', 2)"
            self.record(sys.executable, "-c", f"import ctypes, os; {load}; os.fork() and os.wait()")
            said = ["".join(self.info(trace)["caveats"]).count("dlmopen") for trace in self.traces()]
            self.assertEqual(said, [expected] * 2)

    def test_strict_seccomp_loses_events_and_not_the_program(self):
        # The kernel refuses strict mode to a process that has a filter already, as in most containers.
        entered = "\nSeccomp:\t0\n" in Path("/proc/self/status").read_text()
        self.assertEqual(self.record(self.build("strict_mode.c")).stdout, "entered" if entered else "refused")
        self.assertEqual(bytes_under(self.live_stacks(), "main"), 1000 if entered else 3000)
        self.assertEqual(self.info()["complete"], not entered)
        self.assertIn("seccomp", "".join(self.info()["caveats"]))

    def test_counts_little_against_the_limit_on_locked_memory(self):
        program = self.build("locks_memory.c")
        alone, recorded = (
            int(result.stdout.split()[0]) for result in (self.shell(program), self.record(program))
        )
        # A few single pages remain, such as those that the loader has taken for the library.
        self.assertLessEqual((recorded - alone) << 10, 12 * mmap.PAGESIZE)

    def test_program_with_a_sanitizer_is_recorded(self):
        for sanitizer in "address", "leak", "thread", "undefined":
            with self.subTest(sanitizer):
                program = self.build("hold.c", f"-fsanitize={sanitizer}")
                result = self.record(program, "100", env={"LSAN_OPTIONS": "detect_leaks=0"})
                self.assertEqual(result.stdout, "held 100\n")
                self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 100)
