"""Which traces `record` writes, removes and names."""
from support import MemreelTest, bytes_under

SIZES = [10_000_000, 90_000_000, 40_000_000]


class OutputFiles(MemreelTest):
    def setUp(self):
        super().setUp()
        self.build("hold.c")

    def test_unwritable_output_is_refused_before_the_program_runs(self):
        for output in ["missing/t.reel", "hold/t.reel", "hold/"]:
            with self.subTest(output):
                result = self.memreel("record", "-o", output, "--", "touch", "ran", status=2)
                self.assertIn(output, result.stderr)
                self.assertFalse((self.folder / "ran").exists())

    def test_only_stale_traces_are_removed(self):
        self.record("sh", "-c", "./hold 1; ./hold 2; ./hold 3")
        self.assertGreater(len(self.traces()), 3)
        self.memreel("record", "-o", "t.baseline.reel", "--", "./hold", "4")
        texts = ["t.notes.txt", "t.notes.reel", "t.reel.bak", "tt.1.reel", "u.1.reel"]
        for name in texts:
            (self.folder / name).write_text("mine")
        unrelated = {name: (self.folder / name).read_bytes() for name in [*texts, "t.baseline.reel", "hold"]}

        self.record("./hold", "5")
        self.assertEqual(bytes_under(self.live_stacks("t.reel"), "hold_block"), 5)
        self.assertEqual({path.name for path in self.folder.iterdir()}, {"t.reel", *unrelated})
        for name, content in unrelated.items():
            self.assertEqual((self.folder / name).read_bytes(), content, name)

    def test_no_children(self):
        result = self.record("sh", "-c", "./hold 1; (./hold 2); exit 4", flags=["--no-children"], status=4)
        self.assertEqual(result.stdout, "held 1\nheld 2\n")
        self.assertEqual([trace.name for trace in self.traces()], ["t.reel"])
        self.assertGreater(self.info()["allocations"], 0)
        self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 0)
        self.assert_sound()

    def check_largest_first(self, stderr):
        names = {bytes_under(self.live_stacks(trace), "hold_block"): trace.name for trace in self.traces()}
        self.assertEqual(set(names), {0, *SIZES})
        named = sorted((trace.name for trace in self.traces() if trace.name in stderr), key=stderr.index)
        # The first trace may also be named in a heading.
        children = [name for name in named if name != "t.reel"]
        self.assertEqual(children[:3], [names[size] for size in sorted(SIZES, reverse=True)], stderr)
        self.assert_sound()

    def test_make_names_its_traces_largest_first(self):
        rules = "".join(f"{size}:\n\t@./hold {size}\n" for size in SIZES)
        (self.folder / "Makefile").write_text(f"all: {' '.join(map(str, SIZES))}\n{rules}")
        self.check_largest_first(self.record("make", "-j2").stderr)

    def test_launcher_script_names_its_traces_largest_first(self):
        script = self.folder / "launch"
        script.write_text("#!/bin/bash\n./hold {}\n./hold {} | cat\nexec ./hold {}\n".format(*SIZES))
        script.chmod(0o755)
        self.check_largest_first(self.record("./launch").stderr)

    def test_processes_without_a_block_are_only_counted(self):
        stderr = self.record("sh", "-c", "/bin/true; /bin/true; ./hold 5").stderr
        self.assertNotIn("t.true.", stderr)
        self.assertIn("and 2 more", stderr)
