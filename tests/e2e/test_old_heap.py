"""The blocks that a process had before `record -p`."""
import json

from attach_support import AttachTest, running
from support import ROOT, wait_until

OLD = "[before attach]"


def nodes_of(tree):
    yield tree
    for child in tree.get("children", []):
        yield from nodes_of(child)


class OldHeapCase(AttachTest):
    def query(self, command, *flags):
        return json.loads(self.memreel(command, "t.reel", *flags, "--json").stdout)

    def old_blocks(self, at):
        sites = self.query("tree", "--at", at, "--by", "function")["children"]
        return [(site["count"], site["bytes"]) for site in sites if site["name"] == OLD]

    def check_sums(self, *command, **options):
        """Compares with what programs/attach/old_heap.c says of itself."""
        with running(command, self.folder, **options) as process:
            own = tuple(map(int, process.stdout.readline().split()))
            for _ in range(2):
                said = self.attach_briefly(process.pid).stderr
                self.assertEqual(self.old_blocks("start"), [own], said)
                self.assertEqual(self.info()["caveats"], [])
                self.assertEqual(self.query("leaks")["lost_bytes"], 0)
            with self.attached(process.pid):
                process.stdin.write(b"\n")
                process.stdin.flush()
                self.assertEqual(process.stdout.readline(), b"freed\n")
        self.assertEqual(self.old_blocks("end"), [])
        self.assertEqual(self.query("growth")["sites"][-1]["delta_bytes"], -own[1])
        self.assert_sound()


class OldHeapTest(OldHeapCase):
    def test_sizes_add_up_to_the_programs_own_sum(self):
        self.check_sums(self.program("old_heap"))

    def test_a_main_arena_that_sbrk_has_failed(self):
        self.check_sums(self.program("old_heap"), "blocked")

    def test_a_peak_of_rss_from_before_the_attach_is_not_the_recordings(self):
        def status_of(*command):
            return self.memreel(*command, "t.reel", status=None).returncode

        with self.obedient() as target:
            target.do("spike 40000000")
            with self.attached(target.pid):
                wait_until(lambda: status_of("rss") == 0, "there is a sample")
            self.memreel("check", "t.reel", "--max-rss", "20M")
            with self.attached(target.pid):
                wait_until(lambda: status_of("rss") == 0, "there is a sample")
                target.do("spike 60000000")
                wait_until(lambda: status_of("check", "--max-rss", "50M") == 1, "the new peak is seen")

    def test_old_blocks_have_types_and_holders(self):
        with running([self.build("attach/old_objects.cpp")], self.folder) as process:
            process.stdout.readline()
            with self.attached(process.pid):
                self.memreel("snapshot", "t.reel", "--name", "asked")
                self.memreel("mark", "t.reel", "seen")
        lost = {group["type"]: group["count"] for group in self.query("leaks", "--at", "asked")["groups"]}
        self.assertEqual(lost, {"Request": 20, "Timer": 30})
        held = {node["name"]: node["count"] for node in nodes_of(self.query("holders"))}
        self.assertEqual(held["inbox: std::vector<Message>"], 400)
        self.assertEqual(held["photo: Photo"], 300)
        self.assertEqual(self.query("growth")["sites"], [])
        self.assertEqual(self.info()["allocations"], 0)
        self.assertEqual(self.query("lifetimes")["sizes"], [])
        self.assertNotIn("No debug information", self.memreel("report", "t.reel").stdout)
        self.assertIn(OLD, self.memreel("rss", "t.reel", "--at", "end").stdout)
        self.memreel("map", "t.reel")
        # The rest is the loader's, from before malloc could be called.
        mapped = self.query("tree", "--heap", "mmap", "--at", "start")["bytes"]
        self.assertEqual(mapped // (256 << 10), 12)

    def test_a_double_free_is_an_anomaly(self):
        with self.obedient() as program:
            with self.attached(program.pid) as recording:
                program.do("free_old")
                program.tell("free_old")
                recording.wait()
        self.assertGreater(self.info()["anomalies"], 0)

    def test_a_program_that_uses_the_header_is_told_that_it_is_not_seen(self):
        with running([self.build("long_run.c", f"-I{ROOT}/include -ldl"), "0"], self.folder) as process:
            wait_until((self.folder / "ready").exists, "it serves")
            self.assertIn("long_run uses memreel.h", self.attach_briefly(process.pid).stderr)
        self.assertIn("long_run uses memreel.h", "".join(self.info()["caveats"]))

    def test_stop_detaches(self):
        with self.obedient() as program, self.attached(program.pid) as recording:
            self.memreel("stop", "t.reel")
            self.assertTrue(self.info()["complete"])
            self.assertEqual(recording.wait(), 0)
