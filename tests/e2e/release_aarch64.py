"""Makes the archive for AArch64, and tests it on emulated machines with pages of 4, 16 and 64 KiB.

MEMREEL_SHORT=1 runs only a sample, in a few minutes, and builds no kernel.
MEMREEL_AARCH64 names a memreel below the project's folder, to be tested in place of the archive's.
"""
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from debian_support import output_of
from support import MEMREEL, PROGRAMS, ROOT, TARGETS, MemreelTest

BUILD = ROOT / "build-aarch64"
ARCHIVE = "dist/memreel-*-linux-aarch64.tar.gz"
GUEST_MEMREEL = Path(os.environ.get("MEMREEL_AARCH64", BUILD / "unpacked/bin/memreel")).absolute()
IS_SHORT = "MEMREEL_SHORT" in os.environ

OWN_MODULES = sorted(path.stem for path in Path(__file__).parent.glob("aarch64_*.py"))
# The tests of what is particular to a processor, or to the size of a page.
PROCESSOR_MODULES = """test_attach test_attach_harm test_allocators test_generated_code test_header
    test_holders test_old_heap test_python test_recorder_library test_recorder_linking test_resident
    test_signals test_snapshots test_stack_reuse test_unwind_sources""".split()
PAGE_TESTS = """aarch64_memory test_old_heap test_snapshots.Roots test_resident""".split()
SHORT_TESTS = [
    "test_snapshots.Roots.test_each_kind_of_root_is_named",
    "test_old_heap.OldHeapTest.test_stop_detaches",
]
SHORT_TARGETS = "fibers signal-altstack producer-consumer linked-jemalloc".split()
QUESTIONS = "info,report,tree --at end --by line,events --count 50,map,rss,leaks,holders,waste,verify"
# The guest has no Rust, Go, GLib or debugger, and its compiler runs outside.
LEFT_OUT = r"(?i)rust|debugger|_go_|glib_slices|real_programs_are_explained"
# These preload a library into memreel, which the static program would not load.
LEFT_OUT += "|memreel_is_killed|between_two_hooks|full_disk_fails_the_attach"
# These read the symbols of the recorder, which the archive strips.
LEFT_OUT += "|every_variable_has_a_rule|no_variable_that_is_initialised"
# An emulated collector is too slow for the time that a program waits for it.
LEFT_OUT += "|peak_is_sampled_before|resident_objects_are_explained|no_call_is_cut_short_and_nothing"


def setUpModule():
    if "MEMREEL_AARCH64" in os.environ:
        return
    for folder in "dist", "unpacked":
        shutil.rmtree(BUILD / folder, ignore_errors=True)
    subprocess.run([ROOT / "dev", "dist", "aarch64"], check=True)
    (BUILD / "unpacked").mkdir()
    unpack = ["tar", "-xf", *BUILD.glob(ARCHIVE), "--strip-components=1"]
    subprocess.run(unpack, cwd=BUILD / "unpacked", check=True)


def tests_in(suite):
    for test in suite:
        yield from tests_in(test) if isinstance(test, unittest.TestSuite) else [test.id()]


def unit_tests(*names):
    found = tests_in(unittest.TestLoader().loadTestsFromNames(names))
    return [
        "python3",
        "-m",
        "unittest",
        "--verbose",
        *(name for name in found if not re.search(LEFT_OUT, name)),
    ]


class Emulated(MemreelTest):
    def in_guest(self, machine, command, folder=Path(__file__).parent, memreel=GUEST_MEMREEL):
        vm = [sys.executable, "-B", ROOT / "scripts/vm.py", "--timeout", "14400", *machine.split(), *command]
        status = subprocess.run(vm, cwd=folder, env={**os.environ, "MEMREEL": str(memreel)}).returncode
        self.assertEqual(status, 0, machine)

    def test_stress_targets(self):
        targets = ["python3", "check_targets.py"]
        some = [*targets, "--mode", "check_unwinder", *SHORT_TARGETS]
        self.in_guest("--pages 4k", some if IS_SHORT else targets)
        if not IS_SHORT:
            # This processor has no signed pointers, and no atomic instructions but its exclusive loads.
            self.in_guest("--cpu cortex-a57", [*targets, "--mode", "plain", "--racy"])
            for pages in "16k", "64k":
                self.in_guest(f"--pages {pages}", [*targets, "--mode", "check_unwinder"])

    def test_what_depends_on_the_processor(self):
        self.in_guest(
            "--pages 4k", unit_tests(*(SHORT_TESTS if IS_SHORT else OWN_MODULES + PROCESSOR_MODULES))
        )

    def test_larger_pages_and_wider_addresses(self):
        if IS_SHORT:
            return self.in_guest("--pages 16k", unit_tests("aarch64_memory"))
        for pages in "16k", "64k":
            with self.subTest(pages):
                self.in_guest(f"--pages {pages}", unit_tests(*PAGE_TESTS))

    def test_memreel_is_killed(self):
        # A preloaded library kills it, which the static program would not load.
        command = ["python3", "-m", "unittest", "test_attach_harm.Harm.test_memreel_is_killed"]
        self.in_guest("--pages 4k", command, memreel=BUILD / "bin/memreel")

    def test_a_trace_of_either_processor_gives_the_same_answers_on_both(self):
        BUILD.mkdir(exist_ok=True)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir=BUILD)))
        record = f"""
            gcc -O2 -g -pthread -D_GNU_SOURCE -I'{TARGETS}' '{PROGRAMS}/snapshot/roots.c'
            "$MEMREEL" record -o "$here/$(uname -m).reel" -- ./a.out; rm a.out
        """
        ask = "".join(
            f'for trace in *.reel; do "$MEMREEL" {command} $trace {" ".join(options)} --json; done\n'
            for command, *options in map(str.split, QUESTIONS.split(","))
        )
        native = f"MEMREEL='{MEMREEL}' here=$PWD\n"
        self.shell(native + record)
        script = f"here=$PWD; cd $TMPDIR\n{record}\ncd $here; exec >answers\n{ask}"
        self.in_guest("--pages 16k", ["sh", "-ec", script], self.folder)
        self.assertEqual(self.info("aarch64.reel")["page_size"], 16384)
        self.assertEqual(self.shell(native + ask).stdout, (self.folder / "answers").read_text())


@unittest.skipIf("MEMREEL_AARCH64" in os.environ, "no archive was made")
class Archive(MemreelTest):
    def test_all_code_is_for_aarch64_and_runs_with_any_page_size(self):
        files = [GUEST_MEMREEL, *BUILD.glob("unpacked/lib/memreel/*.so")]
        for file in files:
            headers = output_of("readelf", "--wide", "--file-header", "--program-headers", file)
            self.assertRegex(headers, r"Machine: +AArch64")
            self.assertNotIn("INTERP", headers)
            self.assertEqual(set(re.findall(r"^ +LOAD .* (\S+)$", headers, re.M)), {"0x10000"}, file)

    def test_the_package_has_the_same_files(self):
        [package] = BUILD.glob("dist/*.deb")
        self.assertEqual(output_of("dpkg-deb", "--field", package, "Architecture"), "arm64\n")
        self.shell(f"dpkg-deb --extract '{package}' deb; diff -r deb/usr '{BUILD}/unpacked' >&2")

    def test_each_library_has_its_licence(self):
        licences = BUILD / "unpacked/share/doc/memreel/licences"
        for name in "glibc", "elfutils", "libmicrohttpd", "libiberty", "cli11", "sqlite3", "gcc-12-cross":
            self.assertIn("copyright", (licences / f"{name}.txt").read_text().lower())
