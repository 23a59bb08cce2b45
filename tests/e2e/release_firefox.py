"""Runs the viewer's browser tests in Debian's Firefox."""
import os
import subprocess
import unittest

from support import MEMREEL, ROOT


class Firefox(unittest.TestCase):
    def test_the_viewer(self):
        environment = {**os.environ, "MEMREEL": str(MEMREEL), "MEMREEL_BROWSER": "firefox"}
        result = subprocess.run(
            [ROOT / "scripts/run-web", "tests/browser.test.ts"], env=environment, timeout=1800
        )
        self.assertEqual(result.returncode, 0)
