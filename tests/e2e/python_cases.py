"""What must hold for each CPython. test_python.py and release_python.py choose the interpreters."""
import json
import re
import shutil
import subprocess
from pathlib import Path

from attach_support import AttachTest, running
from support import PROGRAMS, bytes_under, matching, parse_folded

SOURCES = PROGRAMS / "python"

# Each object has 100 bytes and a header of 33.
HOLD = """
def hold():
    return [bytes(100) for _ in range(3000)]
"""
HELD_BYTES = 3000 * 133

WORKERS = f"""
import multiprocessing, sys
{HOLD}
if __name__ == "__main__":
    for method in "fork", "spawn":
        worker = multiprocessing.get_context(method).Process(target=hold)
        worker.start()
        worker.join()
"""

OBEDIENT = f"""
import sys
{HOLD}
old = hold()
print(flush=True)
for line in sys.stdin:
    old.pop()
    new = hold()
    print(flush=True)
"""

DAEMON = """
import native, threading
begun = threading.Event()
threading.Thread(target=lambda: native.churn(begun.set), daemon=True).start()
begun.wait()
"""


def paths_of(node, outer=()):
    """Each node of a tree, with those above it."""
    for child in node["children"]:
        yield (*outer, child)
        yield from paths_of(child, (*outer, child))


class PythonTest(AttachTest):
    python = "/usr/bin/python3"

    @classmethod
    def setting(cls, expression):
        script = f"import sysconfig; print({expression})"
        return subprocess.check_output([cls.python, "-c", script], text=True).strip()

    def build_extension(self):
        library = self.programs / "native.so"
        if not library.exists():
            include = self.setting("sysconfig.get_path('include')")
            self.build("python/native.c", f"-shared -fPIC -I'{include}'", library)
        shutil.copy(library, self.folder)

    def record_script(self, script, *options, **keywords):
        (self.folder / "app.py").write_text(script)
        return self.record(self.python, "-S", "-B", *options, "app.py", **keywords)

    def query(self, *arguments, **options):
        return json.loads(self.memreel(*arguments, "--json", **options).stdout)

    def stacks(self, *options, trace="t.reel"):
        return parse_folded(self.memreel("export", trace, "--format", "folded", *options).stdout)

    def bytes_by_line(self, file, *options):
        lines = self.query("tree", "t.reel", "--by", "line", *options)["children"]
        places = ((*line["name"].rpartition(":"), line["bytes"]) for line in lines)
        return {int(number): size for path, _, number, size in places if path.endswith(file)}

    def assert_holds(self, *outer, trace="t.reel"):
        """The objects of HOLD are there. The list and a function or an iterator may add a little."""
        held = bytes_under(self.stacks("--heap", "python", "--at", "peak", trace=trace), *outer, "hold")
        self.assertAlmostEqual(held, HELD_BYTES, delta=1000)

    def assert_python_agrees(self, stderr):
        compared, different = re.search(r"Python check: (\d+) stacks compared, (\d+) differ", stderr).groups()
        self.assertGreater(int(compared), 10000)
        self.assertEqual(different, "0")


class Cases:
    def test_stacks_are_those_of_getframe(self):
        self.build_extension()
        shutil.copy(SOURCES / "shapes.py", self.folder)
        result = self.record(self.python, "-S", "-B", "shapes.py", flags=["--check-python"])
        self.assert_python_agrees(result.stderr)
        self.assert_sound()

        # One tree for each size, as a node has only the line through which most came.
        options = ["--at", "end", "--heap", "malloc", "--focus", "native_block", "--by", "exact-size,stack"]
        stacks = {}
        for size in self.query("tree", "t.reel", *options)["children"]:
            stacks[str(size["bytes"])] = max(paths_of(size), key=len)
        for size, frames in json.loads(result.stdout).items():
            recorded = [
                [node["name"].rpartition(".")[2], node["file"], node["line"]]
                for node in stacks[size]
                if node.get("file", "").endswith(".py")
            ]
            self.assertEqual(recorded, frames, size)

        def names(size):
            return [node["name"] for node in stacks[str(size)]]

        allocates = ["hold", "native_allocate", "native_block"]
        self.assertEqual(names(1001), ["<module>", "Loader.read", "Loader.read.<locals>.inner", *allocates])
        self.assertEqual(names(1002), ["<module>", "delegate", "generator", *allocates])
        self.assertEqual(names(1003)[-5:], ["awaiter", "coroutine", *allocates])
        self.assertEqual(
            names(1004)[-4:], ["Thread.run", "without_gil", "native_without_gil", "native_block"]
        )
        self.assertEqual(
            [name.rpartition(".")[2] for name in names(1005)],
            ["<module>", "called_back", "native_call", "<lambda>", "native_call", "<lambda>", *allocates],
        )
        self.assertEqual(
            {frames[0] for frames, _ in matching(self.stacks(), "[interpreter]")}, {"[interpreter]"}
        )
        self.assertEqual(names(1011)[-3:], ["start_thread", "native_thread", "native_block"])

    def test_totals_by_line_are_those_of_tracemalloc(self):
        program = [self.python, "-S", "-B", SOURCES / "lines.py"]
        traced = json.loads(self.record(*program, "trace").stdout)
        self.assert_sound()
        expected = {int(line): size for line, size in traced.items() if size > 50000}
        self.assertGreaterEqual(len(expected), 7)
        # Each block counts once, whichever allocator Python uses.
        for allocator in "pymalloc", "malloc", "pymalloc_debug", "":
            with self.subTest(allocator):
                self.record(*program, env={"PYTHONMALLOC": allocator})
                self.assert_sound()
                recorded = self.bytes_by_line("lines.py", "--at", "end")
                for line, size in expected.items():
                    # Debugging adds a header to each block that malloc sees.
                    share = 0.08 if "debug" in allocator else 0.005
                    # pymalloc's map of its arenas needs another node if they happen to cross a 16 GiB line.
                    extra = recorded[line] - size
                    self.assertLessEqual(min(abs(extra), abs(extra - 131072)), size * share, f"line {line}")
                in_python = bytes_under(self.stacks("--at", "end", "--heap", "python"), "build")
                self.assertEqual(in_python > 1_000_000, allocator != "malloc")

    def test_objects_are_seen_beneath_tracemalloc_and_after_it(self):
        self.record_script(
            f"import tracemalloc\n{HOLD}\nold = hold()\ntracemalloc.stop()\ndel old\nnew = hold()",
            "-Xtracemalloc",
        )
        self.assert_sound()
        allocated = self.stacks("--heap", "python", "--metric", "allocated-bytes", "--at", "end")
        self.assertAlmostEqual(bytes_under(allocated, "hold"), 2 * HELD_BYTES, delta=200_000)
        self.assertLess(bytes_under(self.stacks("--heap", "python", "--at", "end"), "hold"), 1000)

    def test_children_of_multiprocessing(self):
        self.record_script(WORKERS)
        self.assert_sound()
        workers = [
            trace
            for trace in self.traces()
            if any("hold" in frames for frames, _ in self.stacks(trace=trace))
        ]
        self.assertEqual(len(workers), 2)
        for trace in workers:
            self.assert_holds("BaseProcess.run", trace=trace)

    def test_a_clean_script_loses_nothing_and_an_extension_does(self):
        self.build_extension()
        self.record_script(f"import json, decimal, native\n{HOLD}\nkept = hold()\nnative.lose(777)")
        groups = self.query("leaks", "t.reel")["groups"]
        self.assertEqual([group["stack"] for group in groups], [["<module>", "native_lose", "native_block"]])
        self.assertGreaterEqual(groups[0]["count"], 9)

    def test_after_an_attach(self):
        (self.folder / "app.py").write_text(OBEDIENT)
        with running([self.python, "-S", "app.py"], self.folder, bufsize=0) as process:
            process.stdout.readline()
            for _ in range(2):
                with self.attached(process.pid):
                    process.stdin.write(b"\n")
                    self.assertEqual(process.stdout.readline(), b"\n")
                self.assert_sound()
                self.assert_holds("<module>")
                self.assertEqual(self.query("leaks", "t.reel")["lost_bytes"], 0)
            for command, key in ("report", "not_seen"), ("growth", "caveats"), ("rss", "caveats"):
                self.assertIn(
                    "the heap python lacks its blocks", " ".join(self.query(command, "t.reel")[key])
                )

    def test_embedded(self):
        library = Path(self.setting("sysconfig.get_config_var('LIBDIR')"))
        library /= "libpython" + self.setting("sysconfig.get_python_version()") + ".so.1.0"
        if not library.exists():
            self.skipTest("this build of Python has no shared library")
        # The texts make the second interpreter the larger, so that it has the peak.
        script = HOLD + "kept = hold(), [str(number) for number in range(30000)]"
        env = {"PYTHONHOME": self.setting("sysconfig.get_config_var('prefix')")}
        linked = f"-no-pie -Wl,--no-as-needed,-rpath,{library.parent} -L{library.parent} -l:{library.name}"
        for flags, loaded in (linked, ""), ("", library):
            with self.subTest(loaded):
                self.record(self.build("python/host.c", flags), loaded, "pass", script, env=env)
                self.assert_sound()
                self.assert_holds("main", "host_runs", "<module>")
                self.assertFalse(matching(self.stacks(), "PyEval"))

    def test_a_daemon_thread_may_allocate_while_python_ends(self):
        self.build_extension()
        self.record_script(DAEMON)
        self.assert_sound()
