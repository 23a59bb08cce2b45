"""Stacks through code that a runtime generates."""
import os

from support import MemreelTest, matching

NAME = "JS:*tick game.js:7"


class GeneratedCode(MemreelTest):
    def run_shape(self, *arguments, launcher=(), **options):
        program = self.build("generated_code.c", "-fno-omit-frame-pointer")
        return self.record(*launcher, program, *arguments, **options).stdout.strip()

    def stack(self, function="called_back"):
        # The libgcc of GCC 13 and later allocates below it, when --check-unwinder calls that.
        (frames,) = [frames for frames, _ in matching(self.live_stacks(), function) if frames[-1] == function]
        return frames

    def report(self):
        return " ".join(self.memreel("report", "t.reel").stdout.split())

    def test_a_perf_map_names_the_frame_whenever_it_is_written(self):
        for shape, when in ("framed", "early"), ("framed", "late"), ("trampoline", "early"):
            with self.subTest(shape=shape, when=when):
                os.unlink(self.run_shape(shape, when, NAME, flags=["--check-unwinder"]))
                self.assertEqual(self.stack()[-4:], ["main", "enters", NAME, "called_back"])

    def test_without_a_map_frame_pointers_lead_on(self):
        self.run_shape("framed", flags=["--check-unwinder"])
        self.assertRegex(";".join(self.stack()), ";main;enters;0x[0-9a-f]+;called_back$")

    def test_the_stack_says_that_it_stops_rather_than_skip_a_caller(self):
        for shape in "scratch", "frameless":
            with self.subTest(shape):
                self.run_shape(shape)
                self.assertRegex(";".join(self.stack()), r"^\[no unwind info\];0x[0-9a-f]+;called_back$")
                self.assertRegex(self.report(), r"Stacks stop early, at generated code, .* perf map")

    def test_the_map_of_an_earlier_process_with_the_same_id_is_not_trusted(self):
        leave_map = 'echo "1000 10 old" > /tmp/perf-$$.map; echo /tmp/perf-$$.map; exec "$0" "$@"'
        os.unlink(self.run_shape("frameless", launcher=["sh", "-c", leave_map]))
        self.assertNotIn("main", self.stack())

    def test_registered_tables_are_followed_until_they_are_withdrawn(self):
        self.run_shape("registered", flags=["--check-unwinder"])
        for function in "called_earlier", "called_back":
            self.assertRegex(
                ";".join(self.stack(function)), f";main;run_registered;enters;0x[0-9a-f]+;{function}$"
            )

    def test_the_unwinder_check_survives_a_table_that_libgcc_cannot_follow(self):
        self.record(self.build("registered_code.c"), flags=["--check-unwinder"])
        self.assertEqual(self.stack()[-3], "main")
