"""Stacks on AArch64: signed return addresses, the unwinder's unit tests, and Debian's own programs."""
import re
import sys

from support import ROOT, MemreelTest, matching, run

SIGNED_TARGETS = """alloca-twins big-frames cxx-new-delete fibers no-unwind-info nonlocal-exits
    signal-altstack
    signal-anywhere thread-cancel twin-callers""".split()

PROGRAMS = {
    "bash": ["bash", "-c", "f() { (($1)) && f $(($1 - 1)) || echo ${1}k; }; trap 'f 9' USR1; kill -USR1 $$"],
    "perl": [
        "perl",
        "-e",
        'my %h = map { $_ => [$_] } 1 .. 500; print((sort { $a <=> $b } 0, keys %h)[0], "k\\n")',
    ],
    "python3": [
        sys.executable,
        "-S",
        "-c",
        "import _thread; print(len({str(i): i for i in range(999)}) - 999, end='k\\n')",
    ],
    "sqlite3": [
        "sqlite3",
        ":memory:",
        "create table t(a); insert into t values (0), (1); select min(a) || 'k' from t",
    ],
}


class Stacks(MemreelTest):
    def test_unit_tests_of_the_unwinder(self):
        listed = (
            (ROOT / "tests/recorder/CMakeLists.txt")
            .read_text()
            .replace("${CMAKE_SYSTEM_PROCESSOR}", "aarch64")
        )
        parts = [
            ROOT / "src/recorder" / name
            for name in re.findall(r"\S+/\S+\.cpp|safe_read\.cpp", listed)
            if "*" not in name and "x86_64" not in name
        ]
        tests = [*ROOT.glob("tests/recorder/*_test.cpp"), *ROOT.glob("tests/recorder/aarch64/*_test.cpp")]
        sources = " ".join(f"'{path}'" for path in [*parts, *tests])
        flags = f"-std=c++20 -O2 -mbranch-protection=standard -I'{ROOT}/src' -I'{ROOT}/tests'"
        self.shell(f"g++ {flags} {sources} -lgtest_main -lgtest -o tests; ./tests --gtest_brief=1 >&2")

    def test_targets_that_sign_their_return_addresses(self):
        for protection in "standard", "pac-ret+leaf+b-key":
            for name in SIGNED_TARGETS:
                with self.subTest(protection=protection, target=name):
                    command = [
                        sys.executable,
                        ROOT / "tests/e2e/check_targets.py",
                        "--mode=check_unwinder",
                        name,
                    ]
                    result = run(
                        command, self.folder, {"MEMREEL_CFLAGS": f"-mbranch-protection={protection}"}
                    )
                    self.assertEqual(result.stdout, f"{name}: passed\n")

    def test_debians_programs_have_the_stacks_that_libgcc_finds(self):
        for name, command in PROGRAMS.items():
            with self.subTest(name):
                result = self.record(*command, flags=["--check-unwinder"])
                self.assertEqual(result.stdout, "0k\n")
                self.assert_unwinders_agree(result.stderr, at_least=300)
                self.assertEqual(matching(self.live_stacks(), "[no unwind info]"), [])
                self.assert_sound()
