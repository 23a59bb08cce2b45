"""Taking snapshots: what counts as a root, when one is taken, and that the program cannot tell."""
import json
import re
import signal

from support import MEMREEL, ROOT, MemreelTest, run

ALWAYS_LOST = {
    "lose_one": 1001,
    "lose_list": 2000,
    "lose_cycle": 608,
    "lose_last": 40008,
    "lose_through_freed": 777,
    "lose_in_thread": 555,
}


class SnapshotTest(MemreelTest):
    def query(self, command, *options, trace="t.reel"):
        return json.loads(self.memreel(command, trace, "--json", *options).stdout)

    def lost(self, *options, trace="t.reel"):
        """Lost bytes by the function that called the allocator."""
        found = {}
        for group in self.query("leaks", *options, trace=trace)["groups"]:
            found[group["stack"][-1]] = found.get(group["stack"][-1], 0) + group["bytes"]
        return found

    def refusal(self, trace="t.reel"):
        return self.memreel("leaks", trace, status=2).stderr


class Roots(SnapshotTest):
    def setUp(self):
        super().setUp()
        self.program = self.build("snapshot/roots.c")

    def test_main_holds_its_blocks_until_it_returns(self):
        for ending, in_main in [("return", {"main": 8000}), ("exit", {}), ("_exit", {})]:
            with self.subTest(ending):
                self.record(self.program, ending)
                self.assertEqual(self.lost(), {**ALWAYS_LOST, **in_main})

    def test_each_kind_of_root_is_named(self):
        self.record(self.program)
        roots = {root["bytes"]: root["name"] for root in self.query("holders")["children"]}
        for size, name in [(1000, "g_variable"), (2000, "g_interior"), (3000, "t_storage")]:
            self.assertIn(name, roots.get(size, ""), roots)
        # One block is on its stack, and the other in a register, which a call may have saved there.
        of_keeper = [size for size, name in roots.items() if re.search("(stack|registers).*keeper", name)]
        self.assertEqual(sum(of_keeper), 4000 + 5100, roots)
        self.assertRegex(roots.get(7000, ""), "map", roots)

    def test_a_filter_that_kills_for_ptrace_costs_only_registers(self):
        launcher = self.build("snapshot/forbid_ptrace.c")
        command = [launcher, MEMREEL, "record", "-o", "t.reel", "--", self.program, "exit"]
        self.assert_status(run(command, self.folder, {"ASAN_OPTIONS": "detect_leaks=0"}), 0)
        lost = self.lost()
        self.assertLessEqual(lost.pop("hold_in_thread", 0), 5100)
        said = self.memreel("leaks", "t.reel").stderr
        self.assertIn("could not be stopped", said)
        # On a busy machine a thread may still be running. The stack of the one that has ended is then a root.
        if "Old words on stacks may hide" in said:
            lost = {name: ALWAYS_LOST[name] for name in ("lose_through_freed", "lose_in_thread")} | lost
        self.assertEqual(lost, ALWAYS_LOST)

    def test_other_allocators_tables_hold_nothing(self):
        for library in ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"]:
            with self.subTest(library):
                program = self.build("snapshot/roots.c", f"-l:{library}", "with-allocator")
                self.record(program, "exit")
                lost = self.lost()
                self.assertEqual({name: lost.get(name) for name in ALWAYS_LOST}, ALWAYS_LOST)
                self.assertFalse({"hold", "hold_in_thread", "main"} & set(lost), lost)


class Moments(SnapshotTest):
    def setUp(self):
        super().setUp()
        self.program = self.build("snapshot/moments.c", f"-I{ROOT}/include")

    def test_marks_and_requests_are_exactly_in_order(self):
        self.record(self.program, "marks", flags=["--snapshot", "Marks, exit"])
        moments = ["mark:first", "by hand", "mark:second", "end"]
        self.assertEqual([self.lost("--at", at)["lose"] for at in moments], [100, 300, 700, 1500])

    def test_by_default_only_requests_and_the_exit(self):
        self.record(self.program, "marks")
        self.assertEqual(len(self.info()["snapshots"]), 2)

    def test_the_largest_of_several_brief_peaks_is_kept(self):
        self.record(self.program, "spikes", flags=["--snapshot", "peak"])
        self.assertEqual(len(self.info()["snapshots"]), 1)
        self.assertGreater(self.query("holders")["bytes"], 0.9 * 4000 * 5000)

    def test_a_child_has_its_inherited_blocks(self):
        self.record(self.program, "forks", flags=["--snapshot", "exit"])
        child = self.traces()[1]
        self.assertEqual(self.lost(trace=child), {"forks": 700, "lose": 60})
        self.assertEqual(self.query("leaks", trace=child)["reachable_bytes"], 3050)
        self.assertEqual(self.lost(), {})
        self.assert_sound()

    def test_by_default_a_child_takes_none_unless_it_asks(self):
        self.record(self.program, "forks")
        self.assertIn("--snapshot exit", self.refusal(self.traces()[1]))
        self.record(self.program, "forks", env={"ASK": "1"})
        self.assertEqual(self.lost(trace=self.traces()[1]), {"lose": 60})
        self.assertIn("inherited", self.memreel("leaks", self.traces()[1]).stderr)

    def test_a_pool_is_scanned_through_its_blocks(self):
        self.record(self.program, "pool")
        # The second slot with its block, and the block of the slot that was freed.
        self.assertEqual(self.lost(), {"memreel_allocate": 64 + 2000, "pool": 3000})

    def test_a_crash_gets_one_and_ends_as_it_would(self):
        for how, number in [("segv", signal.SIGSEGV), ("abort", signal.SIGABRT), ("handler", signal.SIGSEGV)]:
            with self.subTest(how):
                result = self.record(
                    self.program, "crash", how, flags=["--snapshot", "crash"], status=128 + number
                )
                self.assertEqual((result.stdout, self.lost()), ("default\n", {"lose": 123}))

    def test_a_missing_one_says_why(self):
        for arguments, flags, status, reason in [
            (["crash", "segv"], [], 139, "signal 11"),
            (["crash", "kill"], ["--snapshot", "crash"], 137, "signal 9"),
            ([], ["--sample", "1k"], 0, "--sample"),
            ([], ["--snapshot", "none"], 0, "--snapshot none"),
            (["many"], [], 0, "--snapshot exit"),
        ]:
            with self.subTest(reason):
                self.record(self.program, *arguments, flags=flags, status=status)
                self.assertIn(reason, self.refusal())

    def test_a_wrong_moment_is_refused_by_name(self):
        for when, cause in [
            ("end", "'end'"),
            ("every:", "duration"),
            ("every:0s", "1ms"),
            ("none,exit", "none"),
        ]:
            self.assertIn(cause, self.record("true", flags=["--snapshot", when], status=2).stderr)

    def test_no_data_gets_into_the_trace(self):
        secret = "correct-horse-battery-staple-0123456789"
        self.record(self.program, "secrets", env={"SECRET": secret})
        self.assertEqual(self.query("waste")["findings"][0]["count"], 999)
        # Parts are compressed, so each frame of zstd is unpacked.
        stored = (self.folder / "t.reel").read_bytes()
        frames = [b"\x28\xb5\x2f\xfd" + rest for rest in stored.split(b"\x28\xb5\x2f\xfd")[1:]]
        for number, frame in enumerate(frames):
            (self.folder / f"{number}.zst").write_bytes(frame)
        self.shell("for frame in *.zst; do zstd -dcq $frame || true; done > unpacked")
        everything = stored + (self.folder / "unpacked").read_bytes()
        self.assertIn(b"g_blocks", everything)
        for start in range(len(secret) - 7):
            self.assertNotIn(secret[start:][:8].encode(), everything)

    def test_a_program_under_a_debugger(self):
        gdb = ["gdb", "-nx", "-batch", "-ex", "set startup-with-shell off", "-ex", "run", "--args"]
        self.assert_status(
            run([MEMREEL, "record", "-o", "t.reel", "--", *gdb, self.program, "marks"], self.folder), 0
        )
        self.assertEqual(self.lost(trace=next(self.folder.glob("t.moments.*.reel"))), {"lose": 1500})


class BlockedThreads(SnapshotTest):
    def test_no_call_is_cut_short_and_nothing_is_lost(self):
        result = self.record(self.build("snapshot/blocked_calls.c"), flags=["--snapshot", "every:2ms"])
        self.assertEqual(result.stdout, "ok\n")
        snapshots = self.info()["snapshots"]
        self.assertGreater(len(snapshots), 2)
        for snapshot in snapshots[:20]:
            leaks = self.memreel("leaks", "t.reel", "--json", "--at", f"{snapshot['seconds']:.6f}s")
            self.assertTrue(
                json.loads(leaks.stdout)["lost_bytes"] == 0 or "realloc" in leaks.stderr, leaks.stdout
            )
        self.assert_sound()


class Waste(SnapshotTest):
    def findings(self, flags=""):
        self.record(self.build("snapshot/wasteful.cpp", flags))
        found = self.query("waste")["findings"]
        self.assertEqual(
            [each["bytes"] for each in found], sorted((each["bytes"] for each in found), reverse=True)
        )
        return {(each["kind"], each["stack"][each["stack"].index("main") + 1]): each for each in found}

    def test_each_kind_is_found_and_nothing_else(self):
        found = self.findings()
        temporary = found.pop(("temporary", "temporary_strings()"))
        # A block that outlives a time slice is not temporary.
        self.assertTrue(1900 <= temporary["count"] <= 2000 and temporary["bytes"] == 300 * temporary["count"])
        self.assertEqual(
            {key: (each["bytes"], each["count"]) for key, each in found.items()},
            {
                ("duplicate", "duplicate_names()"): (990 * 200, 990),
                ("unused", "unused_buffers()"): (100 * 7000, 100),
                ("rounding", "rounded_flags()"): (5000 * 22, 5000),
                ("growth", "grow_vector()"): (4 * (2**16 - 1), 16),
            },
        )
        self.assertRegex(self.memreel("waste", "t.reel").stdout, r"growth +grow_vector.*\n.*reserve\(\)")

    def test_rounding_follows_the_allocator(self):
        finding = self.findings("-l:libjemalloc.so.2")[("rounding", "rounded_by_jemalloc()")]
        self.assertEqual(finding["bytes"], 100 * (20480 - 16400))
        self.assertIn("16,384", finding["remedy"])
