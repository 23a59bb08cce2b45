"""`processes` puts the traces of one recording on one clock."""
import json
import shutil
import sys

from support import MemreelTest


class Processes(MemreelTest):
    def setUp(self):
        super().setUp()
        self.build("overlap.c")
        self.record(
            "sh", "-c", "./overlap 50 a a; ./overlap 30 b c & ./overlap 40 c b; wait; exit 5", status=5
        )

    def processes(self, trace="t.reel"):
        return json.loads(self.memreel("processes", trace, "--json").stdout)

    def test_combined_peak_is_of_those_that_overlap(self):
        answer = self.processes()
        self.assertAlmostEqual(answer["combined_peak_bytes"], 70_000_000, delta=100_000)
        shares = [share["bytes"] for share in answer["running_at_peak"]]
        self.assertEqual(shares[:2], [40_000_000, 30_000_000])
        self.assertEqual(sum(shares), answer["combined_peak_bytes"])

    def test_each_process_is_listed_under_its_parent(self):
        shell, *others = self.processes()["processes"]
        self.assertEqual((shell["trace"], shell["exit_status"]), ("t.reel", 5))
        programs = [process for process in others if process["command"].startswith("./overlap")]
        self.assertEqual(sorted(process["peak_bytes"] for process in programs), [30e6, 40e6, 50e6])
        for process in programs:
            self.assertEqual((process["parent_pid"], process["exit_status"]), (shell["pid"], 0))
            self.assertGreater(process["peak_resident_bytes"], 0)

    def test_any_trace_leads_to_the_same_tree(self):
        expected = self.processes()
        self.assertEqual(self.processes(self.traces()[-1].name), expected)
        self.memreel("record", "-o", "t.other.reel", "--", "./overlap", "90", "a", "a")
        shutil.copy(self.folder / "t.reel", self.folder / "t.copy.reel")
        self.assertEqual(self.processes(), expected)

    def test_report_on_the_launcher_points_to_the_largest(self):
        largest = max(self.processes()["processes"], key=lambda process: process["peak_bytes"])
        self.assertIn(f"memreel report {largest['trace']}", self.memreel("report", "t.reel").stdout)


class Naming(MemreelTest):
    def test_a_process_with_its_own_allocator_matters_more_than_a_small_heap(self):
        self.build("hold.c")
        script = (
            "from mmap import *; import os; m = mmap(-1, 99 << 20, MAP_PRIVATE | MAP_POPULATE); os._exit(0)"
        )
        stderr = self.record("sh", "-c", f'./hold 5000000; {sys.executable} -c "{script}"; true').stderr
        (trace,) = self.folder.glob("t.python*.reel")
        self.assertIn("Most resident", stderr)
        for text in stderr, self.memreel("report", "t.reel").stdout:
            self.assertIn(f"memreel report {trace.name}", text)

    def test_a_forked_worker_goes_by_its_title(self):
        script = '$0 = "master"; if (fork) { wait } else { $0 = "worker 1" }'
        self.assertIn("'worker 1'\n", self.record("perl", "-e", script).stderr)
        listed = json.loads(self.memreel("processes", "t.reel", "--json").stdout)["processes"]
        self.assertEqual([process["command"] for process in listed], [f"perl -e {script}", "worker 1"])
