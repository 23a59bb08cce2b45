"""`--keep-time` and `--keep-size`: the latest events, and every block that is still live."""
import json
import os
import signal

from support import ROOT, MemreelTest, bytes_under, finish, wait_until

EARLY_PEAK = 50_000_000
# Each of these must answer from any trace.
QUERIES = [
    "info",
    "report",
    "verify",
    "processes",
    "lifetimes",
    "growth",
    "map --at end",
    "events --at start",
    "events --at end --backward",
    "tree --at start",
    "tree --at 0s",
    "tree --at peak --by age",
    "tree --since start --at end",
    "tree --allocated",
    "export --format massif",
    "export --format speedscope",
    "export --format pprof -o out",
]


class Keep(MemreelTest):
    def setUp(self):
        super().setUp()
        self.program = self.build("long_run.c", f"-I{ROOT}/include -ldl")

    def query(self, *arguments):
        return json.loads(self.memreel(*arguments, "--json").stdout)

    def ask_all(self):
        for query in QUERIES:
            command, *options = query.split()
            self.memreel(command, "t.reel", *options)

    def test_a_finished_trace_has_the_latest_events_the_live_blocks_and_the_figures_of_the_whole_run(self):
        self.record(self.program, "30000")
        whole = self.info()
        whole_trace = (self.folder / "t.reel").read_bytes()
        self.record(self.program, "30000", flags=["--keep-size", "128k"])
        info = self.info()
        self.assertGreater(whole["trace_bytes"], 3 * info["trace_bytes"])
        self.assertLessEqual((self.folder / "t.reel").stat().st_size, 1.5 * 128 * 1024)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["long_run", "t.reel"])
        self.assertEqual((whole["first_seconds"], whole["format_version"], info["format_version"]), (0, 2, 2))
        self.assertGreater(info["first_seconds"], info["peak_seconds"])
        for key in ["complete", "allocations", "peak_bytes", "end_bytes", "anomalies", "caveats"]:
            self.assertEqual(info[key], whole[key], key)
        self.assertEqual(info["marks"][-1]["name"], "r29900")
        self.assertEqual(bytes_under(self.live_stacks(), "main", "keep_from_start"), 100_000)
        self.assertIn("r100' since", self.memreel("tree", "t.reel", "--at", "mark:r100", status=2).stderr)

        # The blocks from the start are as old as they were, and the last snapshot knows them.
        until = f"{info['peak_seconds']}s"
        self.assertEqual(
            self.query("tree", "t.reel", "--at", "end", "--until", until, "--focus", "keep_from_start")[
                "bytes"
            ],
            100_000,
        )
        self.assertEqual(self.query("leaks", "t.reel")["lost_bytes"], 0)
        self.assertIn("kept", self.memreel("holders", "t.reel").stdout)
        self.memreel("rss", "t.reel")
        self.ask_all()

        report = self.query("report", "t.reel")
        self.assertEqual(
            (report["peak_bytes"], report["allocations"]), (whole["peak_bytes"], whole["allocations"])
        )
        self.assertEqual(report["at_peak"]["sites"][0]["function"], "early_peak")
        for heap in [[], ["--heap", "malloc"]]:
            self.assertIn(
                "early_peak",
                self.memreel("check", "t.reel", "--max-peak", str(EARLY_PEAK), *heap, status=1).stdout,
            )
        limits = ["--max-peak", str(whole["peak_bytes"]), "--max-allocations"]
        self.memreel("check", "t.reel", *limits, str(whole["allocations"]))
        self.memreel("check", "t.reel", *limits, str(whole["allocations"] - 1), status=1)
        diff = self.query("diff", "t.reel", "t.reel", "--metric", "allocations")
        self.assertEqual(diff["new_count"], whole["allocations"])
        self.assertEqual(self.query("lifetimes", "t.reel", "--focus", "keep_from_start")["sizes"], [])
        self.assertGreaterEqual(self.query("lifetimes", "t.reel")["never_freed"]["count"], 64)
        picture = self.memreel("export", "t.reel", "--format", "svg").stdout
        self.assertIn(">The trace keeps only the latest events", picture)

        (self.folder / "whole.reel").write_bytes(whole_trace)
        for flags in [], ["--children"]:
            diff = self.query("diff", "whole.reel", "t.reel", *flags)
            self.assertEqual((diff["old_bytes"], diff["new_bytes"]), (whole["peak_bytes"],) * 2)
            diff = self.query("diff", "whole.reel", "t.reel", "--metric", "allocations", *flags)
            self.assertEqual((diff["old_count"], diff["new_count"]), (whole["allocations"],) * 2)
        self.assertIn("the peak of what is kept", self.memreel("processes", "t.reel").stdout)

    def test_a_budget_sees_the_dropped_peak_of_a_child(self):
        self.record("sh", "-c", f"{self.program} 10000; true", flags=["--keep-size", "64k"])
        self.assertTrue(any(self.info(trace)["first_seconds"] > 0 for trace in self.traces()))
        self.assertIn(
            "early_peak", self.memreel("check", "t.reel", "--max-peak", str(EARLY_PEAK), status=1).stdout
        )

    def test_queries_work_while_the_start_is_dropped_and_after_a_kill(self):
        with self.recording(
            self.program, flags=["--keep-time", "50ms", "--snapshot", "every:30ms"]
        ) as recording:
            wait_until(lambda: self.info()["first_seconds"] > 0, "the start has been dropped")
            first = self.info()["first_seconds"]
            self.ask_all()
            self.memreel("mark", "t.reel", "from outside")
            wait_until(lambda: self.info()["first_seconds"] > first, "more has been dropped")
            wait_until(
                lambda: bytes_under(self.live_stacks(), "keep_from_start") == 100_000, "the symbols are there"
            )
            os.killpg(recording.pid, signal.SIGKILL)
            finish(recording)
        info = self.info()
        self.assertFalse(info["complete"])
        self.assertGreater(info["peak_bytes"], EARLY_PEAK)
        self.assertEqual(bytes_under(self.live_stacks(), "keep_from_start"), 100_000)

    def test_it_says_so_when_the_live_blocks_alone_need_more(self):
        script = "import random; kept = [bytes(random.randrange(600, 2000)) for _ in range(40000)]"
        result = self.record(
            "/usr/bin/python3", "-c", script, flags=["--keep-size", "32k", "--snapshot", "none"]
        )
        self.assertIn("needs more than its --keep-size", result.stderr)
        self.assertIn("needs more than its --keep-size", "".join(self.info()["caveats"]))

    def test_flags_that_contradict_it_are_refused(self):
        for flags in ["--keep-size 1k", "--keep-time 0s", "--keep-time soon", "--keep-time 1s --max-size 1M"]:
            self.record("true", flags=flags.split(), status=2)
        self.assertIn(
            "--connect",
            self.memreel("record", "--keep-size", "1M", "--connect", "127.0.0.1:1", "true", status=2).stderr,
        )
