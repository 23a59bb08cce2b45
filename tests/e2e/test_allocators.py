"""Allocators inside the program: those that are known by name, Rust's, and pools that the user names."""
import json
from pathlib import Path

from attach_support import AttachTest, Obedient, running
from support import PROGRAMS, MemreelTest, bytes_under, parse_folded, run

POOL = "pool_alloc,pool_free,pool_realloc"
TAGGED = "tagged_alloc:size=6,tagged_free:ptr=1,tagged_realloc:ptr=1:size=2"


class AllocatorTest(MemreelTest):
    def stacks(self, *options):
        """The blocks of all heaps at the end."""
        exports = (self.memreel("export", t, "--format=folded", "--at=end", *options) for t in self.traces())
        return [stack for export in exports for stack in parse_folded(export.stdout)]

    def assert_live(self, expected, *options):
        stacks = self.stacks(*options)
        self.assertEqual({names: bytes_under(stacks, *names.split()) for names in expected}, expected)

    def caveats(self):
        return "\n".join(self.info()["caveats"])


class LinkedIn(AllocatorTest):
    def test_jemalloc_under_a_prefix(self):
        self.shell(
            """
            cp "$(gcc -print-file-name=libjemalloc_pic.a)" libje.a && ar d libje.a jemalloc_cpp.pic.o
            nm -g --defined-only libje.a | awk '$2 == "T" && $3 !~ /^je_/ {print $3, "my_" $3}' >names
            objcopy -g --redefine-syms=names libje.a
            """
        )
        program = self.build("allocators/prefixed.c", "libje.a -lm")
        expected = {"hold": 8016000, "lose": 130000, "from_libc": 123}
        self.record(program)
        self.assert_live(expected | {"main": sum(expected.values())}, "--heap=malloc")
        self.assert_sound()
        self.assertEqual(self.caveats(), "")
        self.assertEqual(
            json.loads(self.memreel("leaks", "t.reel", "--json", status=None).stdout)["lost_bytes"], 130123
        )
        self.assertIn("jemalloc rounds 130 B up to 160 B", self.memreel("waste", "t.reel").stdout)

        with self.subTest("stripped"):
            self.shell(f"objcopy --only-keep-debug {program} symbols && strip {program}")
            self.assertIn("has jemalloc built in and is stripped", self.record(program).stderr)
            self.memreel("check", "t.reel", "--max-peak", "1G", status=2)
        with self.subTest("with a debug file"):
            self.shell(f"objcopy --add-gnu-debuglink=symbols {program}")
            self.record(program)
            self.assert_live(expected)
            self.assertEqual(self.caveats(), "")

    def test_a_malloc_that_is_hidden_and_has_a_static_arena(self):
        self.record(self.build("own_malloc.c", "-fvisibility=hidden -fno-inline"))
        self.assert_live({"kept": 200, "lost": 3000, "main": 3200})
        self.assertEqual(
            json.loads(self.memreel("leaks", "t.reel", "--json", status=None).stdout)["lost_bytes"], 3000
        )

    def test_a_malloc_that_is_inlined_is_named(self):
        self.assertIn("has inlined malloc into functions of", self.record(self.build("own_malloc.c")).stderr)
        self.memreel("check", "t.reel", "--max-peak", "1G", status=2)

    def test_a_forked_child_names_what_its_parent_cannot_see(self):
        (self.folder / "forks.c").write_text(
            "#include <sys/wait.h>\n#include <unistd.h>\n"
            "__attribute__((constructor)) static void run_twice(void) { if (fork()) wait(0); }"
        )
        jemalloc = "-s -Wl,-u,malloc -l:libjemalloc_pic.a -lm -lstdc++"
        for source, flags in ("own_malloc.c", ""), ("hold.c", jemalloc):
            with self.subTest(source):
                self.record(self.build(source, f"forks.c {flags}"), "1")
                parent, child = (self.info(trace)["caveats"] for trace in self.traces())
                self.assertTrue(parent)
                self.assertEqual(child, parent)

    def test_a_plugin_is_patched_before_its_constructor_and_leaves_nothing_behind(self):
        self.build("allocators/plugin_host.c", "-shared -fPIC -DPLUGIN", "plugin.so")
        self.record(self.build("allocators/plugin_host.c"))
        export = self.memreel(
            "export", "t.reel", "--format=folded", "--metric=allocated-bytes", "--at=end", "--heap=malloc"
        )
        self.assertEqual(bytes_under(parse_folded(export.stdout), "on_load"), 100 * 1000)
        self.assert_sound()

    def test_a_program_that_may_not_change_its_code_runs_and_is_named(self):
        self.build("allocators/plugin_host.c", "-shared -fPIC -DPLUGIN", "plugin.so")
        self.record(self.build("allocators/plugin_host.c", "-DSANDBOXED"))
        self.assertIn("cannot be seen: its code could not be changed", self.caveats())

    def test_glib_slices_are_named_unless_they_are_off(self):
        flags = "-Wl,--no-as-needed -lglib-2.0"
        program = self.build("hold.c", flags)
        version = self.shell("pkg-config --modversion glib-2.0").stdout
        self.record(program, "1")
        self.assertEqual("G_SLICE=always-malloc" in self.caveats(), int(version.split(".")[1]) < 76)
        self.record(program, "1", env={"G_SLICE": "always-malloc"})
        self.assertEqual(self.caveats(), "")


class Rust(AllocatorTest):
    def record_rust(self, compiler, flags):
        self.shell(f"{compiler} -Awarnings -C codegen-units=1 {flags} {PROGRAMS}/allocators/global.rs")
        result = self.record("./global")
        self.assertEqual(result.stdout, "true\n")

    def test_the_global_allocator_counts_each_block_once(self):
        # The shims are mangled from Rust 1.88 on, and Debian's compiler is older.
        builds = [
            ("/usr/bin/rustc", "-O --cfg out_of_line"),
            ("rustc", "-O --cfg out_of_line -C symbol-mangling-version=v0"),
            ("rustc", ""),
            ("rustc", "-O --cfg counting"),
        ]
        for compiler, flags in builds:
            with self.subTest(compiler=compiler, flags=flags):
                self.record_rust(compiler, flags)
                self.assert_live({"fill_cache": 1000234, "global::grow": 400, "temporary": 0})
                self.assert_sound()
                self.assertEqual(self.caveats(), "")

    def test_an_allocator_that_may_be_inlined_is_seen_or_named(self):
        self.record_rust("rustc", "-O")
        is_seen = bytes_under(self.stacks(), "fill_cache") == 1000234
        self.assertEqual("has inlined the global allocator" in self.caveats(), not is_seen)
        if b"rustc version" in (self.folder / "global").read_bytes():
            self.shell("strip global")
            self.assertIn("has a global allocator of its own and is stripped", self.record("./global").stderr)


class Pools(AllocatorTest):
    EXPECTED = {
        "fill": 100000,
        "freed": 0,
        "grown": 700,
        "too_large": 0,
        "plain_malloc": 4321,
        "destroyed": 0,
        "was_reset": 0,
        "after_reset": 480,
        "tagged": 1800,
        "in_child": 333,
    }

    def test_each_byte_counts_once_with_and_without_debug_information(self):
        for flags in "", "-g0", "-g0 -no-pie":
            with self.subTest(flags):
                program = self.build("allocators/pool.c", flags)
                self.record(program, flags=["--allocator", POOL, "--allocator", TAGGED, "--check-unwinder"])
                self.assert_live(self.EXPECTED)
                self.assert_live({"fill": 100000, "tagged": 0, "plain_malloc": 0}, "--heap=pool_alloc")
                self.assert_sound()

    def test_sampling_estimates_each_byte_once(self):
        flags = ["--allocator", POOL, "--sample", "200", "--sample-seed", "1"]
        self.record("sh", "-c", f"exec {self.build('allocators/pool.c')}", flags=flags)
        stacks = self.stacks()
        self.assertAlmostEqual(
            bytes_under(stacks, "main", "fill") - bytes_under(stacks, "destroyed"), 100000, delta=20000
        )
        self.assertEqual(bytes_under(stacks, "freed"), 0)
        self.assert_sound()

    def test_member_functions_exceptions_and_registers(self):
        flags = [
            "--allocator",
            "Arena::allocate,engine::Arena::release(void*)",
            "--allocator",
            "slab_alloc,slab_free",
        ]
        for debug in "-g", "-g0":
            with self.subTest(debug):
                program = self.build("allocators/pool.cpp", debug)
                self.assertEqual(self.record(program, flags=flags).stdout, run([program], self.folder).stdout)
                self.assert_live(
                    {"kept": 1000, "freed": 0, "throws": 11, "by_overload": 68, "keeps_registers": 30}
                )
                self.assert_sound()
        self.record(program, flags=["--allocator", "Arena::take_node:bytes=64,Arena::release:ptr=2"])
        self.assert_live({"node": 64, "kept": 0})
        self.record(
            program, flags=["--allocator", "Arena::take(int)|Arena::take(unsigned long),Arena::release"]
        )
        self.assert_live({"by_overload": 65, "kept": 0})

    def test_many_frees_of_unknown_blocks_suggest_a_missing_function(self):
        self.record(self.build("allocators/pool.c"), flags=["--allocator", "tagged_alloc,tagged_free"])
        self.assertIn("--allocator 'tagged_alloc|OTHER,FREE'", self.caveats())

    def test_a_name_that_cannot_be_used_is_refused_before_the_program_runs(self):
        program = self.build("allocators/pool.cpp")
        for allocator, message in [
            ("slab_alloc", "two or three functions"),
            ("slab_alloc:size=9,slab_free", "'9' is no argument's position"),
            ("slab_alloc,slab_free:size=1", "FREE takes ptr"),
            ("slab_alloc,slab_release", "but no function slab_release"),
            ("slab_alloc,slab_alloc", "named twice"),
            ("Arena::take,Arena::release", "engine::Arena::take(int); engine::Arena::take(unsigned long)"),
            ("Arena::take_inline,Arena::release", "has inlined every call of Arena::take_inline"),
            ("Arena::take_node,Arena::release", "Arena::take_node:bytes=64"),
        ]:
            with self.subTest(allocator):
                result = self.record(program, flags=["--allocator", allocator], status=2)
                self.assertIn(message, result.stderr)
                self.assertEqual((result.stdout, list(self.folder.glob("*.reel"))), ("", []))

    def test_a_name_that_no_module_has_is_an_error_at_the_end(self):
        result = self.record("true", flags=["--allocator", "pool_aloc,pool_free"], status=2)
        self.assertIn("no module of the program has a function pool_aloc", result.stderr)
        self.assertIn("pool_aloc", self.caveats())
        self.assert_sound()


class Attached(AttachTest):
    def test_a_linked_allocator_is_hooked_and_restored_each_time(self):
        with running(
            [self.build("attach/obedient.c", "-l:libjemalloc_pic.a -lstdc++ -lm")], self.folder
        ) as process:
            program = Obedient(process)
            maps = set()
            for _ in range(2):
                with self.attached(program.pid):
                    program.do("hold 1000", "each", "thread", "free_old" if not maps else "hold 0")
                stacks = self.live_stacks()
                self.assertEqual(
                    [bytes_under(stacks, "main", name) for name in ("hold_block", "use_each")], [1000, 2800]
                )
                self.assert_sound()
                self.assertTrue(program.ask("intact"))
                lines = Path(f"/proc/{program.pid}/maps").read_text().splitlines()
                maps.add(tuple(line for line in lines if " r-xp " in line))
            self.assertEqual(len(maps), 1, "the second attach has mapped slots of its own")

    def test_a_pool_is_hooked_and_a_missing_one_is_refused(self):
        with self.obedient() as program:
            result = self.attach_briefly(program.pid, "--allocator", "pool_alloc,pool_free", status=2)
            self.assertIn("no module of the program has a function pool_alloc", result.stderr)
        with running([self.build("allocators/pool.c", "-DWAITS")], self.folder) as process:
            process.stdout.readline()
            with self.attached(process.pid, "--allocator", POOL):
                process.stdin.write(b"\n")
                process.stdin.flush()
                process.stdout.readline()
            export = self.memreel("export", "t.reel", "--format=folded", "--at=end", "--heap=pool_alloc")
            self.assertEqual(bytes_under(parse_folded(export.stdout), "main"), 700 + 480)
            self.assert_sound()
