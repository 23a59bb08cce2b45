"""What a trace says of a program that runs out of memory."""
import json
import signal

from support import MemreelTest, bytes_under

TOO_MUCH = 1 << 60


class OutOfMemory(MemreelTest):
    def setUp(self):
        super().setUp()
        self.program = self.build("out_of_memory.cpp", "-w")

    def failures(self):
        return json.loads(self.memreel("report", "t.reel", "--json").stdout)["failed_allocations"]

    def test_a_spike_is_in_the_file_when_memreel_is_killed_with_the_program(self):
        for size, count in [(1 << 20, 400), (400 << 20, 1), (20000, 2000), (4000, 10000), (100, 300000)]:
            with self.subTest(size=size):
                self.record(self.program, "spike", str(size), str(count), status=-signal.SIGKILL)
                self.assertGreaterEqual(self.info()["end_bytes"] - (3 << 20), 0.9 * size * count)
        self.memreel("symbolize", "t.reel")
        self.assertGreaterEqual(bytes_under(self.live_stacks(), "spike"), 0.9 * size * count)

    def test_each_kind_of_request_is_recorded_once_with_its_size_and_stack(self):
        self.record(self.program, "survive")
        found = [
            (
                next(name for name in failure["stack"] if "by_" in name).removesuffix("()"),
                failure["heap"],
                failure["bytes"],
            )
            for failure in reversed(self.failures())
        ]
        expected = [
            ("by_malloc", "malloc", TOO_MUCH + 1),
            ("by_calloc", "malloc", 2**64 - 1),
            ("by_realloc", "malloc", TOO_MUCH + 2),
            ("by_posix_memalign", "malloc", TOO_MUCH + 3),
            ("by_nothrow_new", "malloc", TOO_MUCH + 4),
            ("by_mmap", "mmap", TOO_MUCH + 4096),
        ]
        self.assertEqual(found, expected)
        self.assertEqual(self.info()["failed_allocations"], len(expected))
        self.assert_sound()

    def test_the_report_leads_with_the_request_that_the_program_died_of(self):
        for way, flags, site in [
            ("bad_alloc", [], "read_table"),
            ("bad_alloc", ["--sample", "512k"], "read_table"),
            ("limit", [], "fill_up"),
        ]:
            with self.subTest(way=way, flags=flags):
                self.record(self.program, way, flags=flags, status=128 + signal.SIGABRT)
                lines = self.memreel("report", "t.reel").stdout.splitlines()
                self.assertTrue(lines[1].startswith("Out of memory: a request to malloc for 1"), lines[:4])
                self.assertIn(site, "".join(lines[2:4]))

    def test_the_report_leads_with_a_child_that_died_of_a_request(self):
        self.record("sh", "-c", f"{self.program} crash; {self.program} bad_alloc; true")
        lines = self.memreel("report", "t.reel").stdout.splitlines()
        self.assertRegex(lines[1], "^Out of memory: another process ended when a request for 1.00 EiB failed")
        child = json.loads(self.memreel("report", "t.reel", "--json").stdout)["failed_trace"]
        self.assertEqual(self.info(child)["arguments"][1], "bad_alloc")
        lines = self.memreel("report", child).stdout.splitlines()
        self.assertTrue(lines[1].startswith("Out of memory: a request to malloc for 1"), lines[:4])
        self.assertIn("read_table", "".join(lines[2:4]))

    def test_a_failure_that_the_program_got_over_is_not_blamed_for_its_crash(self):
        self.record(self.program, "crash", status=128 + signal.SIGABRT)
        self.assertEqual([failure["fatal"] for failure in self.failures()], [False] * 6)
        self.assertIn("Failed allocations: 6", self.memreel("report", "t.reel").stdout)
