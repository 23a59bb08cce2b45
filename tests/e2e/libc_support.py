"""Building programs for musl and as static programs, and the checks that every such build must pass."""
import json
import platform
import shlex
import unittest
from unittest import mock

from check_targets import Target
from support import BUILD_ENV, FLAGS, MEMREEL, ROOT, MemreelTest, bytes_under, matching
from test_snapshots import ALWAYS_LOST

LIBRARIES = MEMREEL.resolve().parents[1] / "lib/memreel"
STATIC_OPTION = shlex.quote(f"-Wl,@{LIBRARIES}/static.options,{LIBRARIES}/libmemreel-recorder.a")
MUSL_LOADER = f"/lib/ld-musl-{platform.machine()}.so.1"
# Debian's musl lacks the kernel's headers.
MUSL_CC = f"musl-gcc {FLAGS} -idirafter /usr/include -idirafter /usr/include/{platform.machine()}-linux-gnu"
GLIBC_CC = BUILD_ENV["CC"]


def building_with(compiler):
    """Makes $CC that command."""
    return mock.patch.dict(BUILD_ENV, CC=compiler)


class LibcTest(MemreelTest):
    def query(self, command, *options, trace="t.reel"):
        return json.loads(self.memreel(command, trace, "--json", *options).stdout)

    def lost(self):
        groups = self.query("leaks")["groups"]
        names = {group["stack"][-1] for group in groups}
        return {name: sum(group["bytes"] for group in groups if group["stack"][-1] == name) for name in names}

    def check_target(self, name, modes):
        with self.subTest(name):
            result = Target(name, modes).run(unittest.TestResult())
            self.assertEqual([text for _, text in result.errors + result.failures], [])

    def build_through_libc(self):
        return self.build("through_libc.c", f"-I'{ROOT}/include'")

    def check_through_libc(self, *command, caveats=0):
        result = self.record(*command, status=7)
        self.assertEqual((result.stdout, len(self.info()["caveats"])), ("ok\n", caveats), result.stderr)
        stacks = self.live_stacks()
        for size, *names in [
            (101, "_start", "main", "sort", "compare"),
            (12, "_start", "main", "copy_text"),
            (21, "_start", "main", "print_text"),
            (102, "_start", "main", "raise_signal", "on_signal"),
            (103, "in_thread", "run_once"),
            (104, "on_thread_end"),
            (105, "_start", "at_exit"),
            (106, "_start", "before_main"),
            (107, "_start", "after_main"),
            (1000 + 2048 + 4000 + 8000, "_start", "main", "align"),
            (1111000, "_start", "main", "clear"),
        ]:
            self.assertEqual(bytes_under(stacks, *names), size, (names, stacks))
        self.assertGreater(bytes_under(stacks, "_start", "main", "open_file"), 200)
        self.assertEqual(list(matching(stacks, "no unwind")) + list(matching(stacks, "memreel")), [])
        self.assertEqual(self.query("tree", "--at=end", "--heap=pool")["bytes"], 77)
        self.assertEqual(self.query("tree", "--at=end", "--heap=mmap")["bytes"], 1 << 20)
        self.assert_sound()

    def check_roots(self):
        program = self.build("snapshot/roots.c")
        for ending, in_main in [("return", {"main": 8000}), ("exit", {})]:
            self.record(program, ending)
            self.assertEqual(self.lost(), {**ALWAYS_LOST, **in_main}, ending)
        roots = {root["bytes"]: root["name"] for root in self.query("holders")["children"]}
        for size, name in [(1000, "g_variable"), (3000, "t_storage"), (7000, "map")]:
            self.assertIn(name, roots.get(size, ""), roots)

    def check_children(self, launcher, child):
        """`child` is a build of hold.c."""
        script = self.folder / "script"
        script.write_text(f"#!{child} 100\n")
        script.chmod(0o755)
        for way, *command in [
            ("exec", child, "100"),
            ("clone", child, "100"),
            ("spawn", script),
            ("system", f"PATH={child.parent} {child.name} 100"),
        ]:
            with self.subTest(launcher=launcher.name, way=way):
                result = self.record(launcher, way, "here", *command)
                self.assertEqual(result.stdout, "held 100\n", result.stderr)
                self.assertEqual(bytes_under(self.live_stacks(), "main", "hold_block"), 100)
                self.assertEqual(
                    [each for trace in self.traces() for each in self.info(trace)["caveats"]], []
                )
