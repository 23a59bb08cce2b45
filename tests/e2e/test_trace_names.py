"""`record -o` with `%p` or a folder, and queries that are given a folder."""
import json

from support import MemreelTest

TREE = ["sh", "-c", "/bin/true; exec /bin/echo done"]


class TraceNames(MemreelTest):
    def names(self, folder="."):
        return sorted(path.name for path in (self.folder / folder).iterdir())

    def test_each_process_has_its_own_pid_in_its_name(self):
        self.memreel("record", "-o", "t.%p.reel", "--", *TREE)
        infos = {name: self.info(name) for name in self.names()}
        self.assertGreaterEqual(len(infos), 3)
        for name, info in infos.items():
            self.assertRegex(name, rf"^t\.{info['pid']}(-2)?\.reel$")
            self.assertTrue(info["complete"])

    def test_a_folder_takes_all_traces_and_stands_for_the_first(self):
        self.memreel("record", "-o", "new/folder/", "--", *TREE)
        self.assertEqual(self.names(), ["new"])
        self.assertEqual(self.info("new/folder")["arguments"], TREE)
        processes = json.loads(self.memreel("processes", "new/folder/", "--json").stdout)["processes"]
        self.assertEqual(len(processes), len(self.names("new/folder")))
        for query in [
            "report",
            "tree",
            "events",
            "map",
            "lifetimes",
            "growth",
            "verify",
            "rss",
            "symbolize",
            "who 0x1000",
            "check --max-peak 1G",
            "diff new/folder",
            "export --format folded",
        ]:
            command, *options = query.split()
            self.memreel(command, "new/folder", *options)

    def test_a_second_recording_into_a_folder_keeps_the_first_and_is_the_one_that_is_asked(self):
        self.memreel("record", "-o", "traces/", "--", "/bin/echo", "first")
        self.memreel("record", "-o", "traces", "--", "/bin/echo", "second")
        self.assertEqual(len(self.names("traces")), 2)
        result = self.memreel("info", "traces", "--json")
        self.assertEqual(json.loads(result.stdout)["arguments"][1], "second")
        self.assertIn("holds 2 recordings", result.stderr)

    def test_a_folder_with_the_pid_in_its_name_is_named_by_the_first_process(self):
        self.memreel("record", "-o", "run.%p/", "--", *TREE)
        (folder,) = self.names()
        self.assertEqual(folder, f"run.{self.info(folder)['pid']}")

    def test_a_folder_that_cannot_be_made_is_refused_before_the_program_runs(self):
        (self.folder / "file").touch()
        for output in ["file/traces/", "file/t.%p.reel"]:
            result = self.memreel("record", "-o", output, "--", "/bin/echo", "ran", status=2)
            self.assertEqual(result.stdout, "")
