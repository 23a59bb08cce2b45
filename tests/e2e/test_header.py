"""What a program says through memreel.h, and marks by signal."""
import json
import signal

from support import PROGRAMS, ROOT, MemreelTest, finish, run, wait_until

STRICT = f"-I{ROOT}/include -O2 -g -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror"


class Header(MemreelTest):
    def compile(self, compiler, source="own_heaps.c"):
        self.shell(f"{compiler} {STRICT} '{PROGRAMS / source}' -o prog")

    def query(self, command, *options):
        return json.loads(self.memreel(command, "t.reel", "--json", *options).stdout)

    def sizes(self, *options):
        return {node["name"]: node["bytes"] for node in self.query("tree", *options)["children"]}

    def test_every_compiler_and_way_of_linking(self):
        for compiler in [
            "gcc -std=c99",
            "clang -std=c99",
            "gcc -fno-pie -no-pie",
            "g++ -x c++ -std=c++11",
            "clang++ -x c++ -std=c++20",
        ]:
            with self.subTest(compiler):
                self.compile(compiler)
                self.assertEqual(run(["./prog"], self.folder).stdout, "done\n")
                self.record("./prog")
                heaps = self.sizes("--at", "mark:loaded", "--by", "heap")
                self.assertEqual((heaps["pool"], heaps["arena"]), (1200, 50))

    def test_a_heap_of_offsets_has_a_block_at_0(self):
        self.compile("gcc -std=c99", "offset_heap.c")
        self.assert_status(run(["./prog"], self.folder), 0)
        for flags in [], ["--sample", "1", "--sample-seed", "1"]:
            with self.subTest(flags):
                self.record("./prog", flags=flags)
                self.assert_sound()
                heaps = self.sizes("--at", "end", "--by", "heap")
                self.assertEqual((heaps["pool"], heaps["plain"]), (4050, 6))

    def test_disabled_leaves_nothing(self):
        self.compile("gcc -std=c99 -DMEMREEL_DISABLE")
        self.assertNotRegex(self.shell("nm prog").stdout, "dlsym|memreel")
        self.record("./prog")
        self.assertEqual(self.info()["heaps"], ["malloc"])

    def test_scopes_core_and_address_space(self):
        self.compile("gcc")
        self.record("./prog")
        assets = self.sizes("--at", "end", "--heap", "pool", "--by", "asset-path")
        self.assertEqual(assets, {"tree.dds": 1000, "rock.dds": 200})
        self.assertEqual(self.sizes("--at", "end", "--heap", "pool", "--by", "component"), {"Physics": 1200})
        ranges = self.query("map", "--at", "end", "--heap", "pool")["ranges"]
        self.assertEqual([(core["size"], core["live_bytes"]) for core in ranges], [(4096, 1200), (3072, 0)])
        (reserved,) = self.query("map", "--at", "end", "--heap", "mmap")["ranges"]
        self.assertEqual(
            (reserved["name"], reserved["size"], reserved["committed_bytes"]), ("streaming", 65536, 12288)
        )

    def test_sloppy_use_is_listed_with_its_stack(self):
        self.compile("gcc")
        self.record("./prog")
        self.assert_sound(anomalies=7)
        report = self.query("report", "--top", "20")
        self.assertEqual(["sloppy" in anomaly["stack"] for anomaly in report["anomalies"]], [True] * 7)
        heaps = {heap["name"]: heap for heap in report["heaps"]}
        self.assertEqual((heaps["pool"]["carved_from"], heaps["arena"]["destroyed_blocks"]), ("malloc", 1))

    def test_memory_resource_and_scope_guard(self):
        self.compile("g++ -std=c++17", "pmr.cpp")
        self.record("./prog")
        self.assert_sound()
        self.assertEqual(
            self.sizes("--at", "mark:full", "--heap", "voices", "--by", "component"), {"Audio": 777}
        )
        self.assertEqual(
            self.sizes("--at", "mark:full", "--heap", "voices", "--by", "function"),
            {"fill(std::vector<char, std::pmr::polymorphic_allocator<char> >&)": 777},
        )


class MarkOnSignal(MemreelTest):
    def test_marks_without_reaching_the_program(self):
        script = ": > ready; while [ ! -e stop ]; do :; done"
        with self.recording("sh", "-c", script, flags=["--mark-on", "usr1"]) as memreel:
            for count in [1, 2]:
                memreel.send_signal(signal.SIGUSR1)
                wait_until(lambda: len(self.info()["marks"]) == count, "the mark is in the trace")
            (self.folder / "stop").touch()
            self.assert_status(finish(memreel), 0)
        self.memreel("tree", "t.reel", "--at", "mark:SIGUSR1:2")

    def test_unusable_signal_is_refused(self):
        for name in ["KILL", "nonsense"]:
            self.assertIn(name, self.record("true", flags=["--mark-on", name], status=2).stderr)
