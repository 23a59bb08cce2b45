"""Recording Debian's Python. release_python.py has the other versions."""
import re

from python_cases import HELD_BYTES, HOLD, Cases, PythonTest
from support import bytes_under, matching

LIBRARY = """
def read_table(rows):
    return parse(rows)
def parse(rows):
    return bytearray(rows)
def main():
    global kept
    kept = read_table(9_000_000)
"""

USER = """import library
def load():
    return library.read_table(5_000_000)
kept = load()
"""

HOLDERS = """
import os
class Cache:
    pass
first, second = Cache(), Cache()
first.rows, second.rows = [], []
for number in range(2000):
    first.rows.append([bytes(100)])
    second.rows.append([bytes(400)])
os._exit(0)
"""


class Debian(Cases, PythonTest):
    pass


class Sites(PythonTest):
    def setUp(self):
        super().setUp()
        self.shell(f"{self.python} -m venv --without-pip venv")
        (packages,) = self.folder.glob("venv/lib/*/site-packages")
        (packages / "library.py").write_text(LIBRARY + "table = bytes(2_000_000)")

    def peak_sites(self):
        sites = self.query("report", "t.reel")["at_peak"]["sites"]
        return [(site["function"], site["line"], site["library_call"]) for site in sites]

    def test_a_site_is_the_users_line_with_its_library_call(self):
        (self.folder / "app.py").write_text(USER)
        self.record("venv/bin/python", "app.py")
        self.assertEqual(
            self.peak_sites()[:2], [("load", 3, "read_table"), ("<module>", 1, "import library")]
        )
        self.assertIn("load app.py:3 → read_table ← <module>\n", self.memreel("report", "t.reel").stdout)

    def test_an_installed_program_is_named_by_its_own_lines(self):
        (self.folder / "venv/bin/tool").write_text("import library\nlibrary.main()")
        self.record("venv/bin/python", "venv/bin/tool")
        self.assertEqual(self.peak_sites()[0], ("parse", 5, ""))


class Modes(PythonTest):
    def test_no_python_leaves_it_native_and_says_so(self):
        self.record_script(HOLD + "kept = hold()", flags=["--no-python"])
        self.assertFalse(matching(self.stacks(), "<module>"))
        self.assertTrue(matching(self.stacks(), "PyEval_EvalCode"))
        self.assertEqual(self.info()["heaps"], ["malloc"])
        self.assertIn("--no-python", "".join(self.info()["caveats"]))

    def test_an_unknown_interpreter_is_native_and_says_so(self):
        for version, marker, reason in [
            ("3.99.0", "none", "3.99.0 is a version"),
            ("3.13.0a2", "none", "3.13.0a2 is a version"),
            ("3.13.1", "_Py_DecRefShared", "free-threaded"),
            ("3.11.2", "_Py_NegativeRefcount", "debug build"),
            ("3.12.0", "none", "built in a way"),
        ]:
            source = f'const char* Py_GetVersion() {{ return "{version} (main)"; }} void {marker}() {{}}'
            (self.folder / "fake.c").write_text(source)
            self.record(self.build("hold.c", "fake.c -rdynamic"), "100")
            self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 100)
            self.assertIn(reason, "".join(self.info()["caveats"]))

    def test_sampling_estimates_both_heaps(self):
        script = "def small(): return [bytes(100) for _ in range(100000)]\n"
        script += "def large(): return [bytes(1000) for _ in range(10000)]\nkept = small(), large()"
        self.record_script(script, flags=["--sample", "4k", "--sample-seed", "1"])
        self.assert_sound()
        for heap, function, size in ("python", "small", 13_300_000), ("malloc", "large", 10_330_000):
            stacks = self.stacks("--heap", heap, "--at", "peak")
            self.assertAlmostEqual(bytes_under(stacks, function), size, delta=size // 8)
        self.assertLess(bytes_under(self.stacks("--at", "end"), "<module>"), 100_000)

    def test_a_very_deep_stack_keeps_its_innermost_frames(self):
        script = f"import sys\nsys.setrecursionlimit(9000)\n{HOLD}\n"
        self.record_script(script + "def down(n): return down(n - 1) if n else hold()\nkept = down(6000)")
        self.assert_holds("[truncated]", "down")

    def test_resident_objects_are_explained(self):
        self.record_script("import os\nkept = [bytes(100) for _ in range(200000)]\nos._exit(0)")
        parts = {part["name"]: part["bytes"] for part in self.query("rss", "t.reel", "--at", "end")["parts"]}
        self.assertGreater(parts["live heap blocks"], 200000 * 133)
        self.assertLess(parts.get("the program's own mappings", 0), 1 << 20)
        self.assertNotIn("not counted", self.memreel("report", "t.reel").stdout)

    def test_the_garbage_collectors_lists_hold_nothing(self):
        self.record_script(HOLDERS)
        sizes = []

        def visit(node):
            sizes.append(node["bytes"])
            for child in node["children"]:
                visit(child)

        visit(self.query("holders", "t.reel", "--depth", "20"))
        # The rows of `second`, each a list of 56 bytes, its array and its item, have a holder of their own.
        rows = 2000 * (56 + 8 + 433)
        self.assertTrue(any(rows <= size < rows + 30000 for size in sizes), sorted(sizes)[-30:])


class Baselines(PythonTest):
    def setUp(self):
        super().setUp()
        self.record_script(HOLD + "kept = hold(), bytes(5_000_000)", flags=["--no-python"])
        (self.folder / "t.reel").rename(self.folder / "old.reel")

    def check(self, *options, status):
        return self.memreel(
            "check", "t.reel", "--baseline", "old.reel", "--tolerance=5", *options, status=status
        )

    def test_only_the_heap_that_both_have_is_compared(self):
        self.record_script(HOLD + "kept = hold(), bytes(5_000_000)")
        self.assertIn("Only the heap malloc is compared", re.sub(r"\s+", " ", self.check(status=0).stdout))
        for pair in ("old.reel", "t.reel"), ("t.reel", "old.reel"):
            self.assertIn("Only the heap malloc is compared", self.memreel("diff", *pair).stderr)
            self.assertLess(abs(self.query("diff", *pair)["delta_bytes"]), HELD_BYTES // 4)
        # A fixed limit still counts the objects.
        self.check("--max-peak", str(self.info("old.reel")["peak_bytes"] + HELD_BYTES), status=1)
        self.assertIn("cannot be compared", self.check("--heap", "python", status=2).stderr)

    def test_growth_of_that_heap_still_fails(self):
        self.record_script(HOLD + "kept = hold(), bytes(7_000_000)")
        self.check(status=1)
