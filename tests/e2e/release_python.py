"""Records conda-forge's builds of Python, and compares totals by line with memray's.

The environments are made in the folder that MEMREEL_CONDA names, or else in a temporary one.
"""
import json
import os
import subprocess
from pathlib import Path

import python_cases
from python_cases import HOLD, SOURCES, PythonTest
from support import matching

# Prints the bytes that are live at the end, by the innermost line of lines.py.
READ_MEMRAY = """
import collections, json, memray
totals = collections.Counter()
for record in memray.FileReader("peer.bin").get_leaked_allocation_records():
    if record.allocator != memray.AllocatorType.MMAP:
        lines = [line for _, file, line in record.stack_trace() if file.endswith("lines.py")]
        totals[lines[0] if lines else 0] += record.size
print(json.dumps(totals))
"""


class CondaTest(PythonTest):
    name, packages = "", []

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        prefix = Path(os.environ.get("MEMREEL_CONDA", cls.programs)) / cls.name
        if not prefix.exists():
            subprocess.run(
                ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *cls.packages], check=True
            )
        cls.python = str(prefix / "bin/python")


for minor in range(9, 16):
    members = {"name": f"py3.{minor}", "packages": [f"python=3.{minor}"]}
    globals()[f"Python3_{minor}"] = type(f"Python3_{minor}", (python_cases.Cases, CondaTest), members)


class FreeThreaded(CondaTest):
    name, packages = "py3.14t", ["python-freethreading=3.14"]

    def test_is_recorded_natively_and_says_so(self):
        self.record_script(HOLD + "kept = hold()")
        self.assert_sound()
        self.assertFalse(matching(self.stacks(), "<module>"))
        self.assertIn("free-threaded", "".join(self.info()["caveats"]))


class WithPackages(CondaTest):
    name, packages = "pydata", ["python=3.12", "pandas", "memray"]

    def test_totals_by_line_are_those_of_memray(self):
        # memray writes its file only if the program ends in the usual way.
        source = (SOURCES / "lines.py").read_text().replace("os._exit(0)", "sys.kept = kept")
        (self.folder / "lines.py").write_text(source)
        self.shell(f"'{self.python}' -m memray run -q --trace-python-allocators -o peer.bin lines.py")
        (self.folder / "read.py").write_text(READ_MEMRAY)
        totals = json.loads(self.shell(f"'{self.python}' read.py").stdout)
        expected = {int(line): size for line, size in totals.items() if size > 100_000 and line != "0"}
        self.assertGreaterEqual(len(expected), 7)
        self.record(self.python, SOURCES / "lines.py")
        recorded = self.bytes_by_line("lines.py", "--at", "end")
        for line, size in expected.items():
            if line > 10:
                self.assertAlmostEqual(recorded[line], size, delta=size // 100, msg=f"line {line}")

    def test_a_pandas_job(self):
        job = SOURCES.parents[3] / "bench/workloads/frames.py"
        self.assert_python_agrees(self.record(self.python, job, "20000", flags=["--check-python"]).stderr)
        self.assert_sound()
        sites = self.query("report", "t.reel")["at_peak"]["sites"]
        self.assertEqual({site["file"] for site in sites[:3]}, {str(job)})
        self.assertIn("import pandas", [site["library_call"] for site in sites])
