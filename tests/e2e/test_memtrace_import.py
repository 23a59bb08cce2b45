"""`import` and `export --format mtrace`."""
import struct

import memtrace_format as mt
from memtrace_format import ADD_CORE, ALLOCATE, CREATE, DESTROY, FREE, MARK, REALLOCATE, REMOVE_CORE, Stream
from memtrace_support import MemTraceTest


class HeapRules(MemTraceTest):
    def check(self, stream, heaps, anomalies=0):
        """The stream gives these heaps at its end, and so does its export, to MemTrace and to memreel."""
        self.imported(stream.end())
        self.assertEqual((self.bytes_by("heap"), self.info()["anomalies"]), (heaps, anomalies))
        exported = self.exported()
        self.assertEqual((exported.replay(), exported.warning_count), (heaps, anomalies))
        self.imported(exported.data, "again.reel")
        again = self.bytes_by("heap", "again.reel"), self.info("again.reel")["anomalies"]
        self.assertEqual(again, (heaps, anomalies))

    def test_one_address_lives_in_several_heaps_even_of_one_name(self):
        stream = Stream().event(CREATE, 1, "Pool").event(CREATE, 2, "Pool")
        for heap in range(3):
            stream.event(ALLOCATE, heap, 2**64 - 16, 10**heap)
        self.check(stream, {"CRT Heap": 1, "Pool": 110})

    def test_each_contradiction_is_one_anomaly_and_changes_nothing(self):
        stream = Stream().event(ALLOCATE, 0, 16, 5).event(mt.RESERVE, 4096, 4096, "range")
        stream.event(ALLOCATE, 0, 16, 7).event(FREE, 0, 32).event(FREE, 9, 16).event(DESTROY, 9)
        stream.event(REALLOCATE, 0, 0, 48, 9).event(mt.RESERVE, 4096, 1, "again").event(mt.RELEASE, 8192)
        stream.event(ADD_CORE, 9, 0, 16).event(REMOVE_CORE, 0, 0, 16)
        self.check(stream.event(FREE, 0, 0), {"CRT Heap": 5}, anomalies=9)

    def test_failures_make_no_block(self):
        stream = Stream().event(ALLOCATE, 0, 0, 100).event(ALLOCATE, 0, 0, 100).event(ALLOCATE, 0, 16, 5)
        self.check(stream.event(REALLOCATE, 0, 16, 0, 1000), {"CRT Heap": 5})

    def test_a_reallocation_replaces_the_block_that_it_lands_on(self):
        stream = Stream().event(ALLOCATE, 0, 16, 1).event(ALLOCATE, 0, 32, 10)
        self.check(stream.event(REALLOCATE, 0, 16, 32, 100), {"CRT Heap": 100})

    def test_blocks_end_with_their_heap_and_not_with_its_namesake(self):
        stream = Stream().event(CREATE, 1, "Pool").event(CREATE, 2, "Pool")
        stream.event(ALLOCATE, 1, 16, 1).event(ALLOCATE, 2, 32, 10).event(DESTROY, 2)
        self.check(stream, {"Pool": 1})

    def test_a_replaced_heap_keeps_its_blocks_until_they_are_freed(self):
        stream = Stream().event(CREATE, 1, "Old").event(ALLOCATE, 1, 16, 1).event(ALLOCATE, 1, 32, 10)
        stream.event(ALLOCATE, 1, 48, 2).event(CREATE, 1, "New").event(FREE, 1, 16)
        self.check(stream.event(REALLOCATE, 1, 48, 64, 100), {"Old": 10, "New": 100})

    def test_a_block_of_no_heap_goes_by_core_from_which_parts_can_be_removed(self):
        stream = Stream().event(CREATE, 1, "Main").event(ADD_CORE, 1, 1000, 3000)
        stream.event(REMOVE_CORE, 1, 2000, 1000).event(ALLOCATE, 1, 1000, 1)
        stream.event(ALLOCATE, 7, 1000, 10).event(ALLOCATE, 7, 2000, 100).event(ALLOCATE, 7, 3000, 1000)
        stream.event(ALLOCATE, 7, 3500, 10000).event(FREE, 7, 3500)
        self.check(stream, {"Main": 1011, "(unknown heap)": 100})

    def test_random_streams(self):
        for seed in range(3):
            self.check(*mt.random_stream(seed, 2000))


class Streams(MemTraceTest):
    def test_scopes_marks_and_the_clock_are_kept(self):
        stream = Stream("Windows", ticks_per_second=4).event(ALLOCATE, 0, 16, 1, scope=(1, "a\\rock.dds"))
        stream.event(MARK, "größe\x1b").event(ALLOCATE, 0, 32, 10, scope=(2, "Physics"))
        self.imported(stream.event(ALLOCATE, 0, 48, 100, scope=(7, "own")).end())
        for _ in range(2):
            info = self.info()
            self.assertEqual(info["marks"], [{"name": "größe\x1b", "seconds": 1}])
            self.assertEqual((info["platform"], info["complete"], info["seconds"]), ("Windows", True, 1.75))
            self.assertEqual(self.bytes_by("asset-type"), {".dds": 1, "(no asset)": 110})
            self.assertEqual(self.bytes_by("component"), {"Physics": 10, "(no component)": 101})
            exported = self.exported()
            self.assertEqual((exported.records[-1].scope_kind, exported.records[-1].scope_text), (7, "own"))
            self.imported(exported.data)

    def test_what_came_before_a_fault_is_kept(self):
        head = mt.number(ALLOCATE) + mt.number(0) + mt.number(9)
        faults = {
            "inside the event": head,
            "14 is no event code": mt.number(14),
            "stack 5 is used": head + mt.number(5),
            "string 9 is used": mt.number(MARK) + mt.number(1) + mt.number(9),
            "frames passes the limit": head + mt.number(1) + mt.number(65537),
            "bytes passes the limit": mt.number(MARK) + mt.number(1) + mt.number(2) + mt.number(2**20 + 1),
            "more than 64 bits": bytes(11),
        }
        for message, tail in faults.items():
            result = self.imported(Stream().event(ALLOCATE, 0, 16, 5).bytes + tail)
            self.assertIn(message, result.stderr)
            self.assertEqual((self.info()["end_bytes"], self.info()["complete"]), (5, False), message)

    def test_stale_bytes_after_the_end_are_ignored(self):
        stream = Stream().event(ALLOCATE, 0, 16, 5).event(mt.END).event(FREE, 0, 16)
        self.assertIn("after the end", self.imported(stream.bytes).stderr)
        self.assertEqual((self.info()["end_bytes"], self.info()["complete"]), (5, True))

    def test_a_list_of_modules_may_be_long_up_to_a_limit(self):
        def with_paths_of(length):
            modules = [(f"C:\\{'d' * length}\\{n}.dll", n << 20, 4096) for n in range(1, 1001)]
            return Stream("Windows").modules(*modules).event(ALLOCATE, 0, 16, 5, stack=[(7 << 20) + 1]).end()

        self.imported(with_paths_of(1000))
        self.assertEqual(self.bytes_by("module"), {"7.dll": 5})
        self.assertIn("passes the limit", self.imported(with_paths_of(9000)).stderr)

    def test_other_input_is_refused_and_leaves_the_output_alone(self):
        (self.folder / "t.reel").write_text("precious")
        for data in (b"", b"hello, world\n" * 9, Stream().end().replace(b"\x3c\x7d", b"\x3c\x7e")):
            self.assertIn("neither an .mtrace file nor", self.imported(data, status=2).stderr)
        self.assertEqual((self.folder / "t.reel").read_text(), "precious")

    def test_queries_say_how_to_import(self):
        self.imported(Stream().end())
        self.exported()
        for command in ("info", "tree", "verify"):
            self.assertIn(
                "memreel import t.mtrace -o t.reel", self.memreel(command, "t.mtrace", status=2).stderr
            )
        self.assertIn("memreel import input -o", self.memreel("info", "input", status=2).stderr)


class Files(MemTraceTest):
    def setUp(self):
        super().setUp()
        stream = Stream().event(CREATE, 1, "Main").event(ADD_CORE, 1, 4096, 4096).event(ALLOCATE, 0, 16, 1)
        stream.event(ALLOCATE, 1, 4096, 5).event(REALLOCATE, 1, 4096, 4096, 10).event(MARK, "loaded")
        stream.event(ALLOCATE, 1, 5000, 100).event(FREE, 1, 5000).event(FREE, 1, 5000)
        self.imported(stream.event(ALLOCATE, 1, 5000, 1000).end())
        self.file = self.exported()

    def test_every_version(self):
        for version in range(4):
            self.imported(self.file.as_version(version))
            self.assertEqual(
                self.bytes_by("heap"), {"Main": 1010, "CRT Heap" if version == 3 else "(unknown heap)": 1}
            )
            self.assertEqual(self.tree("heap", at="mark:loaded")["bytes"], 11)
            info = self.info()
            self.assertEqual((info["complete"], info["anomalies"]), (True, int(version >= 2)))

    def test_a_crash_leaves_the_events(self):
        for data in (self.file.data, self.file.as_version(0)):
            records = data[slice(16, struct.unpack_from("<q", data)[0])]
            for cut, end_bytes in ((len(records), 1011), (len(records) - 1, 11)):
                self.assertIn("no footer", self.imported(bytes(16) + records[:cut]).stderr)
                self.assertEqual((self.info()["end_bytes"], self.info()["complete"]), (end_bytes, False))

    def test_a_lost_footer_leaves_the_tables(self):
        self.assertIn("no footer", self.imported(self.file.data[:-9]).stderr)
        self.assertEqual(self.bytes_by("heap"), {"Main": 1010, "CRT Heap": 1})


class Exports(MemTraceTest):
    def test_a_native_trace_has_its_symbols_and_comes_back_the_same(self):
        self.record(self.build("wrappers.cpp"))
        exported = self.exported()
        self.assertEqual(exported.replay(), self.bytes_by("heap"))
        self.assertIn("main", [name for _, _, name in exported.symbols.values()])
        self.imported(exported.data, "again.reel")
        self.assertEqual(self.stacks("again.reel"), self.stacks())
