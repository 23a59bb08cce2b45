"""A result says what it does not count, and `check` does not pass what it could not see."""
import json
import re
import shutil

from support import MEMREEL, ROOT, MemreelTest, finish, started, wait_until

INCLUDE = f"-I'{ROOT}/include'"


class BlindSpotTest(MemreelTest):
    def json(self, *arguments, status=0):
        return json.loads(self.memreel(*arguments, "--json", status=status).stdout)

    def check(self, trace="t.reel", *flags, status=0):
        return self.memreel("check", trace, "--max-peak", "1G", *flags, status=status).stdout


class Relatives(BlindSpotTest):
    SCRIPT = ["sh", "-c", "./hold 3000000; (./hold 5000000; true); true"]

    def setUp(self):
        super().setUp()
        self.build("hold.c")

    def figures(self, trace):
        answer = self.json("processes", trace)
        return len(answer["processes"]), answer["combined_peak_bytes"], answer["missing"], answer["problems"]

    def test_files_that_are_no_traces_of_the_recording_are_ignored(self):
        self.memreel("record", "--", "./hold", "5")
        (self.folder / "hold.notes.reel").write_text("no trace")
        self.memreel("record", "-o", "hold.other.reel", "--", "./hold", "9000000")
        self.assertEqual(self.json("check", "hold.reel", "--max-peak", "1M")["traces"], 1)

    def test_any_trace_may_be_renamed(self):
        self.record(*self.SCRIPT)
        before = self.figures("t.reel")
        self.assertEqual(before[2:], (0, []))
        first, *others = self.traces()
        first.rename(self.folder / "before.trace")
        for number, other in enumerate(others):
            other.rename(self.folder / f"{number}{'.reel' if number else ''}")
        for trace in ["before.trace", "0", "1.reel"]:
            self.assertEqual(self.figures(trace), before)
        self.memreel("check", "before.trace", "--max-peak", "4M", status=1)

    def test_a_forked_child_finds_its_renamed_parent(self):
        self.record("perl", "-e", "$x = 'x' x 9e6; fork ? wait : exit")
        _, child = self.traces()
        before = self.json("rss", child, "--at", "end")
        self.assertIn("blocks inherited by fork", [part["name"] for part in before["parts"]])
        (self.folder / "t.reel").rename(self.folder / "other.reel")
        self.assertEqual(self.json("rss", child, "--at", "end"), before)

    def test_a_missing_trace_is_said_and_cannot_pass(self):
        self.record(*self.SCRIPT)
        processes = self.json("processes", "t.reel")["processes"]
        largest = max(processes, key=lambda process: process["peak_bytes"])
        subshell = next(each for each in processes if each["pid"] == largest["parent_pid"])
        sibling = next(each for each in processes if 3e6 <= each["peak_bytes"] < 4e6)
        self.check()
        (self.folder / largest["trace"]).unlink()
        for text in (
            self.check(status=2),
            self.check(subshell["trace"], status=2),
            self.memreel("processes", "t.reel").stdout,
            self.memreel("report", "t.reel").stdout,
        ):
            self.assertIn("1 trace of the recording is missing", text)
        self.check("t.reel", "--no-children")
        self.check(sibling["trace"])

    def test_a_cut_copy_does_not_stand_for_a_whole_trace(self):
        self.record(*self.SCRIPT)
        child = self.traces()[1]
        (self.folder / "a.reel").write_bytes(child.read_bytes()[:-200])
        shutil.copy(child, self.folder / "z.reel")
        self.assertEqual(self.json("check", "t.reel", "--max-peak=1G")["traces"], len(self.traces()))

    def test_a_tree_that_came_over_the_network_is_one_recording(self):
        self.record(*self.SCRIPT)
        with started([MEMREEL, "listen", "--dir", "traces", "--port", "0"], self.folder) as listener:
            address = listener.stdout.readline().decode().split()[-1]
            for _ in range(2):
                self.memreel("record", "--connect", address, "--", *self.SCRIPT)
            listener.terminate()
            self.assert_status(finish(listener), 0)
        count, peak, missing, _ = self.figures(min((self.folder / "traces").glob("hold-*")))
        self.assertEqual((count, missing), (len(self.traces()), 0))
        self.assertAlmostEqual(peak, self.figures("t.reel")[1], delta=100_000)


class Unseen(BlindSpotTest):
    def test_a_malloc_that_was_not_seen_cannot_pass(self):
        self.build("blind_spots.c", f"{INCLUDE} -DOWN_MALLOC")
        for command in (["./blind_spots", "heaps"], ["sh", "-c", "./blind_spots heaps; true"]):
            self.record(*command)
            self.assertIn("malloc", self.check(status=2))
        self.check("t.reel", "--heap", "request 7")
        self.assertIn("not compared", self.memreel("diff", "t.reel", "t.reel").stderr)
        self.record("./blind_spots")
        self.assertIn("malloc", self.memreel("tree", "t.reel").stderr)

    def test_a_static_child_is_a_warning_unless_strict(self):
        self.build("hold.c", "-static")
        self.record("sh", "-c", "./hold 5; true")
        self.assertIn("statically linked", self.check())
        self.assertIn("statically linked", self.check("t.reel", "--strict", status=2))

    def test_resident_memory_outside_the_heaps_is_named(self):
        self.build("blind_spots.c", INCLUDE)
        for flags in [], ["--sample", "64k"]:
            self.record("./blind_spots", "mappings", flags=flags)
            for text in self.check(), self.memreel("report", "t.reel").stdout:
                figure = re.search(r"At least ([\d.]+) MiB is resident in the program's own mappings", text)
                # A sampled recording may have looked before all was touched.
                self.assertTrue((2 if flags else 39) <= float(figure[1]) <= 41, text)
        self.record("./blind_spots", "mappings", "pool")
        self.assertNotIn("not counted", self.check() + self.memreel("report", "t.reel").stdout)

    def test_check_names_anomalies(self):
        self.record(self.build("own_heaps.c", INCLUDE))
        self.assertRegex(self.check(), r"Anomaly, 1 time: free of an address that is not live by sloppy")
        anomalies = self.json("check", "t.reel", "--max-peak=1G")["anomalies"]
        self.assertEqual(sum(anomaly["count"] for anomaly in anomalies), self.info()["anomalies"])


class Live(BlindSpotTest):
    def test_an_idle_process_counts_and_the_last_block_is_waited_for(self):
        self.build("blind_spots.c", INCLUDE)
        with self.recording("./blind_spots", "idle", bufsize=0) as recorder:

            def peaks():
                result = self.memreel("processes", "t.reel", "--json", status=None)
                processes = json.loads(result.stdout)["processes"] if result.returncode == 0 else []
                return sum(process["peak_bytes"] for process in processes)

            wait_until(lambda: peaks() >= 100 << 20, "the parent's block is in its trace", 0.1)
            recorder.stdin.write(b"\n")
            wait_until(lambda: peaks() >= 200 << 20, "the child's block is in its trace", 0.1)
            answer = self.json("processes", "t.reel")
            self.assertAlmostEqual(answer["combined_peak_bytes"], 200 << 20, delta=100_000)
            self.assertEqual([process["ending"] for process in answer["processes"]], ["running"] * 2)

            recorder.stdin.write(b"\n")
            address = recorder.stdout.readline().decode().strip()
            child = self.traces()[1]
            last = self.json("who", child, address, "--last", "1")
            self.assertEqual([block["size"] for block in last["blocks"]], [777])
            self.assertGreaterEqual(last["current_until_seconds"], last["blocks"][0]["allocated"]["seconds"])
            self.assertIn("is current up to", self.memreel("who", child, address).stdout)
            for command in ["info", "report", "tree", "events", "map", "lifetimes"]:
                self.assertIn("current_until_seconds", self.json(command, child))
            self.assert_status(finish(recorder), 0)
        self.assertNotIn("current_until_seconds", self.json("tree", child))


class ManyHeaps(BlindSpotTest):
    def test_text_is_bounded_and_says_what_it_left_out(self):
        self.record(self.build("blind_spots.c", INCLUDE), "heaps")
        for command, left_out in [
            ("info", r"and 2,98\d more"),
            ("report", r"2,99\d other heaps"),
            ("map", r"Left out: 2,9\d\d smaller heaps"),
            ("tree --at end", r"[\d,]+ smaller"),
            ("tree --at end --heap empty --by scope", r"2,701 more lines"),
        ]:
            name, *flags = command.split()
            text = self.memreel(name, "t.reel", *flags).stdout
            self.assertRegex(text, left_out)
            self.assertLess(len(text), 30_000, command)
        self.assertIn("request 2500", self.memreel("map", "t.reel").stdout)
        self.assertGreaterEqual(len(self.json("map", "t.reel")["ranges"]), 3000)
