"""What the tests of managed code share."""
import json
import shlex

from support import PROGRAMS, ROOT, MemreelTest, parse_folded

SOURCES = PROGRAMS / "mono"

# Mono's AOT profiler closes its file twice at exit, and the crash handler can then hang.
AOT_PROFILER_ENV = {"MONO_DEBUG": "no-gdb-backtrace", "MONO_CRASH_NOFILE": "1"}


class MonoTest(MemreelTest):
    def compile(self, name):
        """Builds NAME.exe, and the native library that it calls."""
        self.build("mono/native.c", f"-shared -fPIC -I{shlex.quote(str(ROOT / 'include'))}", "libnative.so")
        sources = shlex.join(str(SOURCES / file) for file in (f"{name}.cs", "Native.cs"))
        self.shell(f"mcs -optimize -out:{name}.exe {sources}")

    def query(self, *arguments):
        return json.loads(self.memreel(*arguments, "--json").stdout)

    def classes(self, *options):
        """The count and bytes of the managed heap, by class."""
        tree = self.query("tree", "t.reel", "--heap", "managed", "--by", "class", *options)
        return {child["name"]: (child["count"], child["bytes"]) for child in tree["children"]}

    def assert_whole_stacks(self, trace="t.reel"):
        """Every frame of every allocation is in a module or a method, and no stack breaks off."""
        folded = self.memreel("export", trace, "--format", "folded", "--at", "end", "--metric", "allocations")
        frames = {frame for stack, _ in parse_folded(folded.stdout) for frame in stack}
        self.assertEqual({frame for frame in frames if frame.startswith(("0x", "[no unwind"))}, set())

    def stacks(self, heap, at, metric="bytes"):
        options = ["--format", "folded", "--at", at, "--heap", heap, "--metric", metric]
        return parse_folded(self.memreel("export", "t.reel", *options).stdout)

    def methods(self, profile):
        """Each method of an AOT profile with its module and generic arguments, in order."""
        methods = self.query("aot", "show", profile)["methods"]
        return [(method["module"], method["full_name"], *method["generic_arguments"]) for method in methods]
