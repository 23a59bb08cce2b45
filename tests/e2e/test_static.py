"""Static programs that have libmemreel-recorder.a linked in."""
import re

from libc_support import GLIBC_CC, LIBRARIES, MUSL_CC, STATIC_OPTION, LibcTest, building_with
from support import PROGRAMS, bytes_under, run

STATIC_GLIBC = f"{GLIBC_CC} -static {STATIC_OPTION}"
STATIC_MUSL = f"{MUSL_CC} -static {STATIC_OPTION}"


class Static(LibcTest):
    def test_stacks_run_through_libc(self):
        for compiler in STATIC_GLIBC, STATIC_MUSL, f"{GLIBC_CC} -static-pie -fuse-ld=lld {STATIC_OPTION}":
            with self.subTest(compiler), building_with(compiler):
                self.check_through_libc(self.build_through_libc())

    def test_a_dynamic_program_with_the_option_counts_once(self):
        with building_with(f"{GLIBC_CC} {STATIC_OPTION}"):
            self.check_through_libc(self.build_through_libc())

    def test_roots(self):
        for compiler in STATIC_GLIBC, STATIC_MUSL:
            with self.subTest(compiler), building_with(compiler):
                self.check_roots()

    def test_children(self):
        with building_with(STATIC_MUSL):
            self.check_children(self.build("launcher.c"), self.build("hold.c"))

    def test_the_option_in_the_message_is_all_that_it_takes(self):
        said = self.record(self.build("hold.c", "-static"), "100").stderr
        option = re.search(r"statically linked without the recorder.* option: (.*)", said)[1]
        program = self.build("hold.c", f"-static {option}")
        self.record(program, "100")
        self.assertEqual(bytes_under(self.live_stacks(), "main", "hold_block"), 100)
        # libc keeps the buffer of stdout.
        self.assertEqual(self.query("check", "--max-leaked=100")["passed"], True)
        self.shell(f"strip {program}")
        self.assertNotIn("statically", self.record(program, "100000").stderr)
        self.assertEqual(self.query("leaks")["lost_bytes"], 100000)

    def test_outside_a_recording_it_makes_no_system_call(self):
        def calls(flags):
            trace = run(["strace", self.build("hold.c", f"-static {flags}"), "100"], self.folder).stderr
            return re.findall(r"^(\w+)\(", trace, re.M)

        without = calls("")
        self.assertIn("exit_group", without)
        self.assertEqual(calls(STATIC_OPTION), without)

    def test_has_no_symbol_that_could_clash(self):
        listing = self.shell(f"nm --extern-only --defined-only '{LIBRARIES}/libmemreel-recorder.a'").stdout
        self.assertEqual(re.findall(r"^\w+ (?!W __wrap_)(.*)", listing, re.M), ["T memreel_start_static"])

    def test_a_programs_own_wrapper_wins_and_is_reported(self):
        (self.folder / "own.c").write_text(
            "void* __real_malloc();"
            "long write(int, const void*, unsigned long);"
            'void* __wrap_malloc(long n) { write(1, "", n == 100); return __real_malloc(n); }'
        )
        result = self.record(self.build("hold.c", f"-w -static own.c {STATIC_OPTION}"), "100")
        self.assertEqual(result.stdout, "\0held 100\n")
        self.assertIn("__wrap_malloc", "".join(self.info()["caveats"]))

    def test_jemalloc_counts_once(self):
        for flags in "", "-s":
            with self.subTest(flags):
                self.record(
                    self.build("hold.c", f"-static {flags} -ljemalloc -lm {STATIC_OPTION}"), "1000000"
                )
                self.assertEqual(self.query("tree", "--at=end", "--heap=malloc")["bytes"] // 500000, 2)
                self.assert_sound()

    def test_cxx(self):
        with building_with(STATIC_GLIBC.replace("gcc", "g++", 1)):
            self.shell(f"$CC '{PROGRAMS}/operators.cpp' -o prog")
        self.record("./prog")
        self.assertEqual(bytes_under(self.live_stacks(), "_start", "main", "make_widget"), 123)
        self.assertEqual(self.query("check", "--max-leaked=123")["passed"], True)
