"""`rss` on programs whose resident memory has a known cause."""
import json

from support import MemreelTest, bytes_under, finish, heap_remedies, parse_folded, wait_until

MIB = 1 << 20


class Resident(MemreelTest):
    def rss(self, at="end", trace="t.reel"):
        answer = json.loads(self.memreel("rss", trace, "--at", at, "--json").stdout)
        sizes = [part["bytes"] for part in answer["parts"]]
        self.assertEqual(sizes, sorted(sizes, reverse=True))
        self.assertEqual(sum(sizes) + answer["unexplained_bytes"], answer["resident_bytes"])
        return answer

    def explain(self, case, **options):
        kernel = int(self.record(self.build("resident.c"), case, **options).stdout)
        answer = self.rss()
        self.assertAlmostEqual(answer["resident_bytes"], kernel, delta=MIB // 2)
        return answer

    def part(self, answer, words):
        return sum(part["bytes"] for part in answer["parts"] if words in part["name"])

    def sites(self, answer, words):
        """The details of a part that have a stack, as pairs of frames and bytes."""
        details = (detail for part in answer["parts"] if words in part["name"] for detail in part["details"])
        return [(detail["stack"], detail["bytes"]) for detail in details if "stack" in detail]

    def address_space(self):
        options = ["--format", "folded", "--heap", "mmap", "--at", "end"]
        return parse_folded(self.memreel("export", "t.reel", *options).stdout)

    def test_resident_blocks_are_given_to_their_sites(self):
        frames, size = self.sites(self.explain("decoded"), "live heap")[0]
        self.assertEqual((frames[-1], size), ("decoded", 20 * MIB))

    def test_a_sampled_trace_is_explained_as_far_as_it_can_be(self):
        def has_whole_heap():
            has_sample = self.memreel("rss", "t.reel", status=None).returncode == 0
            return has_sample and self.part(self.rss(), "the heap, live and free") > 185 * MIB

        # A sampled program never waits for a residency sample, so this one stays until it has had one.
        with self.recording(
            self.build("resident.c"), "pinning", "stay", flags=["--sample", "64k"]
        ) as process:
            wait_until(has_whole_heap, "the heap has been sampled", pause=0.1)
            self.assert_status(finish(process), 0)
        answer = self.rss("rss-peak")
        self.assertGreater(self.part(answer, "mapped files"), 0)
        self.assertEqual((answer["pinning"], heap_remedies(answer)), ([], []))
        self.assertIn("--sample", " ".join(answer["caveats"]))

    def test_rounding_is_not_called_pinning(self):
        self.record(self.build("resident.c", "-Wl,--no-as-needed -l:libjemalloc.so.2"), "replies")
        answer = self.rss()
        rounding = bytes_under(self.sites(answer, "rounding"), "replies")
        self.assertAlmostEqual(rounding, 2000 * (20480 - 16400), delta=MIB // 4)
        self.assertLess(self.part(answer, "pinned"), MIB)

    def test_system_v_segments_have_a_site(self):
        self.assertEqual(
            bytes_under(self.sites(self.explain("segments"), "own mappings"), "attach_"), 12 * MIB
        )
        self.assertEqual(bytes_under(self.address_space()), 12 * MIB)

    def test_thread_stacks_belong_to_their_creator_until_they_are_joined(self):
        resident = bytes_under(self.sites(self.explain("stacks"), "thread stacks"), "start_for_good")
        self.assertAlmostEqual(resident, 16 * MIB, delta=MIB)
        mapped = self.address_space()
        self.assertEqual((bytes_under(mapped, "start_for_good"), bytes_under(mapped)), (32 * MIB, 32 * MIB))

    def test_stacks_without_a_guard_are_known(self):
        answer = self.explain("guardless")
        self.assertGreater(self.part(answer, "thread stacks"), 16 * MIB)
        self.assertLess(answer["unexplained_bytes"], MIB)

    def test_lazily_freed_pages_are_named(self):
        answer = self.explain("lazy")
        self.assertAlmostEqual(answer["lazily_freed_bytes"], 40 * MIB, delta=MIB)
        self.assertIn("MADV_FREE", " ".join(answer["remedies"]))

    def test_shared_pages_count_once_among_workers(self):
        self.record(self.build("resident.c"), "workers")
        tree = json.loads(self.memreel("processes", "t.reel", "--json").stdout)
        reader, writer = (self.rss(trace=process["trace"]) for process in tree["processes"][1:])
        self.assertIn("memreel processes", " ".join(self.rss()["caveats"]))
        self.assertGreater(reader["shared_bytes"], 40 * MIB)
        self.assertLess(reader["private_bytes"], 2 * MIB)
        self.assertAlmostEqual(writer["private_bytes"], 40 * MIB, delta=2 * MIB)

    def test_small_survivors_are_the_first_pinning_site(self):
        answer = self.explain("pinning")
        site = answer["pinning"][0]
        self.assertEqual((site["stack"][-1], site["live_bytes"]), ("survivor", 1_200_000))
        self.assertGreater(site["pinned_bytes"], 185 * MIB)
        self.assertLess(answer["unexplained_bytes"], MIB // 4)
        self.assertRegex(self.memreel("rss", "t.reel", "--at", "end").stdout, r"pin pages\n.*\n.* survivor")

    def test_a_short_peak_has_its_whole_height(self):
        answer = self.explain("spike")
        self.assertLess(answer["resident_bytes"], 10 * MIB)
        self.assertAlmostEqual(answer["peak_resident_bytes"], 101 * MIB, delta=3 * MIB)

    def test_a_peak_is_sampled_before_it_goes(self):
        def sampled_whole():
            self.explain("brief")
            return self.part(self.rss("peak"), "live heap") > 190 * MIB

        # The program waits only so long, which on a busy machine may not be enough.
        self.assertTrue(any(sampled_whole() for _ in range(5)))
        sections = json.loads(self.memreel("verify", "t.reel", "--json").stdout)["sections"]
        self.assertIn("levels", [section["kind"] for section in sections])

    def test_untouched_blocks_are_not_resident(self):
        answer = self.explain("untouched")
        self.assertLess(answer["resident_bytes"], 32 * MIB)
        self.assertIn("untouched", answer["untouched"][0]["stack"])
        self.assertGreater(answer["untouched_bytes"], 4_980_000_000)

    def test_bursts_of_threads_stay_in_their_arenas(self):
        answer = self.explain("arenas", env={"MALLOC_ARENA_MAX": "32"})
        self.assertIn("arenas", answer["parts"][0]["name"])
        self.assertGreater(answer["parts"][0]["bytes"], 115 * MIB)
        self.assertIn("MALLOC_ARENA_MAX", " ".join(answer["remedies"]))
        self.assertGreater(self.part(answer, "thread stacks"), 0)

    def test_mappings_are_found_by_their_stacks(self):
        largest = self.explain("mappings")["parts"][0]
        self.assertIn("leak_mapping", largest["details"][0]["stack"])
        self.assertEqual(largest["details"][0]["bytes"], 40 * MIB)
        stacks = self.address_space()
        sizes = [
            bytes_under(stacks, name)
            for name in ["leak_mapping", "cut_mapping", "grow_mapping", "move_break"]
        ]
        self.assertEqual(sizes, [40 * MIB, 14 * MIB, 3 * MIB, 4096])
        self.assertEqual(bytes_under(stacks), sum(sizes))
        self.assertLess(self.info()["peak_bytes"], MIB)

    def test_raw_system_call_is_unexplained(self):
        self.assertAlmostEqual(self.explain("raw")["unexplained_bytes"], 40 * MIB, delta=MIB // 4)

    def test_terabytes_reserved(self):
        self.assertEqual(self.part(self.explain("vast"), "own mappings"), 32 * MIB)

    def test_other_allocators_count_once(self):
        for library in ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"]:
            with self.subTest(library):
                self.record("env", f"LD_PRELOAD={library}", self.build("resident.c"), "pinning")
                answer = self.rss("rss-peak", next(self.folder.glob("t.resident.*.reel")))
                self.assertGreater(answer["resident_bytes"], 50 * MIB)
                self.assertEqual(self.part(answer, "own mappings"), 0)
                self.assertLess(answer["unexplained_bytes"], answer["resident_bytes"] // 20)

    def test_forked_child_shows_what_it_inherited(self):
        self.record(self.build("resident.c"), "inherited")
        answer = self.rss(trace=self.traces()[1])
        self.assertEqual(self.part(answer, "inherited"), 30 * MIB)
        self.assertEqual(self.part(answer, "live heap"), 5 * MIB)
        child = json.loads(self.memreel("processes", "t.reel", "--json").stdout)["processes"][1]
        self.assertEqual(
            (child["inherited_bytes"], child["peak_bytes"], child["exit_status"]), (40 * MIB, 5 * MIB, 3)
        )

    def test_real_programs_are_explained(self):
        (self.folder / "a.cpp").write_text('#include <regex>\nstd::regex pattern("a*");\n')
        commands = {
            "python3": ["/usr/bin/python3", "-c", "x = [str(i) for i in range(10**6)]"],
            "sqlite3": [
                "sqlite3",
                ":memory:",
                "create table t as select randomblob(99) from generate_series(1, 300000)",
            ],
            "cc1plus": ["g++", "-fsyntax-only", "a.cpp"],
        }
        for name, command in commands.items():
            self.record(*command)
            trace = next(self.folder.glob(f"t.{name}.*.reel"), "t.reel")
            for at in ["peak", "end"]:
                with self.subTest(name=name, at=at):
                    answer = self.rss(at, trace)
                    self.assertLess(answer["unexplained_bytes"], answer["resident_bytes"] // 20)

    def test_killed_before_any_sample(self):
        # On a busy machine, the shell may live long enough to be scanned.
        for _ in range(100):
            self.record("sh", "-c", "kill -9 $$", status=137)
            if (result := self.memreel("rss", "t.reel", status=None)).returncode != 0:
                break
        self.assertIn("the process ended before the first", self.assert_status(result, 2).stderr)
