"""Stacks through code that a runtime generates."""
import os

from support import MemreelTest, matching


class GeneratedCode(MemreelTest):
    def stack(self):
        ((frames, size),) = matching(self.live_stacks(), "called_back")
        self.assertEqual(size, 4321)
        return frames

    def test_perf_map_names_the_frame_and_lets_the_stack_go_on(self):
        result = self.record(self.build("generated_code.c"), "JS:*tick game.js:7", flags=["--check-unwinder"])
        os.unlink(result.stdout.strip())
        self.assertEqual(self.stack()[-4:], ["main", "enters", "JS:*tick game.js:7", "called_back"])

    def test_without_a_map_the_stack_says_that_it_stops(self):
        self.record(self.build("generated_code.c"))
        self.assertNotIn("main", self.stack())
        report = " ".join(self.memreel("report", "t.reel").stdout.split())
        self.assertRegex(report, r"Stacks stop early, at generated code, for 100.0% of the peak .* perf map")

    def test_the_map_of_an_earlier_process_with_the_same_id_is_not_trusted(self):
        leave_map = 'echo "1000 10 old" > /tmp/perf-$$.map; echo /tmp/perf-$$.map; exec "$0"'
        os.unlink(self.record("sh", "-c", leave_map, self.build("generated_code.c")).stdout.strip())
        self.assertNotIn("main", self.stack())

    def test_the_unwinder_check_survives_tables_that_were_given_to_libgcc(self):
        self.record(self.build("registered_code.c"), flags=["--check-unwinder"])
        self.assertNotIn("main", self.stack())
