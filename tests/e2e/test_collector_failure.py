"""When the collector dies or cannot write, the program runs on and the trace so far opens."""
import json
import resource

from support import MemreelTest, file_size_limit, finish, run, wait_until

# The second phase has far more events than a ring holds.
FIRST, SECOND = 200_000, 3_000_000


class CollectorFailure(MemreelTest):
    def setUp(self):
        super().setUp()
        self.command = [self.build("two_phases.c"), str(FIRST), str(SECOND)]
        self.right_result = run(self.command, self.folder).stdout
        self.assertRegex(self.right_result, "^checksum")
        (self.folder / "ready").unlink()

    def has_events(self):
        result = self.memreel("info", "t.reel", "--json", status=None)
        return result.returncode == 0 and json.loads(result.stdout)["events"] > 0

    def check(self, result, least_allocations=1):
        self.assertEqual(result.stdout, self.right_result, result.stderr)
        info = self.info()
        self.assertFalse(info["complete"])
        self.assertEqual(info["anomalies"], 0)
        self.assertIn(info["allocations"], range(least_allocations, FIRST + SECOND))
        self.assertEqual(sum(size for _, size in self.live_stacks()), info["end_bytes"])
        self.memreel("report", "t.reel")

    def test_collector_is_killed(self):
        with self.recording(*self.command) as memreel:
            wait_until(self.has_events, "the trace has events")
            memreel.kill()
            memreel.wait()
            self.check(finish(memreel))

    def test_output_stops_growing(self):
        with self.recording(*self.command) as memreel:
            wait_until(self.has_events, "the trace has events")
            size = (self.folder / "t.reel").stat().st_size + 1000
            resource.prlimit(memreel.pid, resource.RLIMIT_FSIZE, (size, size))
            result = self.assert_status(finish(memreel), 0)
        self.assertIn("File too large", result.stderr)
        self.check(result)

    def test_file_size_is_limited_from_the_start(self):
        result = self.record(*self.command, preexec_fn=file_size_limit(1 << 20))
        self.assertIn("File too large", result.stderr)
        self.check(result, least_allocations=0)
