"""memreel works wherever it is installed, for an ordinary user, with its sources and build tree gone."""
import json
import os
import shutil
import subprocess
import tempfile
import unittest
import urllib.request
from pathlib import Path

from support import ROOT, finish, run, started

AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]
AS_USER = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []

PROGRAM = """#include <memreel/memreel.h>
static char block[4242];
int main(void) { memreel_allocate(memreel_heap_create("pool"), block, sizeof block); }
"""
PROJECT = """cmake_minimum_required(VERSION 3.25)
project(user C)
find_package(memreel 0.1 REQUIRED)
add_executable(with_cmake main.c)
target_link_libraries(with_cmake memreel::memreel)
add_executable(static_with_cmake main.c)
target_link_libraries(static_with_cmake -static memreel::static)
"""
# The sources as they are now, committed or not, become a repository to clone.
BUILD = """
git init --quiet --bare origin
git --git-dir=origin --work-tree="$ROOT" add --all
git --git-dir=origin --work-tree="$ROOT" -c user.name=test -c user.email=test@invalid commit --quiet -m test
git clone --quiet "file://$PWD/origin" clone
clone/dev package
cmake --install clone/build --prefix "$PWD/first"
mv first "moved prefix"
mv clone/build/*.deb memreel.deb
rm -rf clone origin
"""


class Installation(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.top = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="memreel-install-")))
        cls.top.chmod(0o755)
        subprocess.run(["sh", "-ec", BUILD], cwd=cls.top, env={**os.environ, "ROOT": str(ROOT)}, check=True)

    def use(self, prefix):
        folder = Path(tempfile.mkdtemp(dir=self.top))
        folder.chmod(0o777)
        (folder / "main.c").write_text(PROGRAM)
        (folder / "CMakeLists.txt").write_text(PROJECT)
        env = {"PKG_CONFIG_PATH": f"{prefix}/share/pkgconfig", "HOME": str(folder), "PATH": "/usr/bin:/bin"}

        def as_user(*command):
            result = run([*AS_USER, *command], folder, env)
            self.assertEqual(result.returncode, 0, f"{command}\n{result.stdout}{result.stderr}")
            return result.stdout

        as_user("cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", ".")
        as_user("ninja")
        as_user("sh", "-c", 'eval "gcc -g $(pkg-config --cflags memreel) main.c -o with_pkg_config"')
        static = (
            "gcc -g -static main.c $(pkg-config --cflags --libs memreel-static) -o static_with_pkg_config"
        )
        as_user("sh", "-c", f'eval "{static}"')
        memreel = prefix / "bin/memreel"
        for program in [
            "./static_with_cmake",
            "./static_with_pkg_config",
            "./with_cmake",
            "./with_pkg_config",
        ]:
            as_user(memreel, "record", "-o", "t.reel", "--", program)
            self.assertEqual(
                json.loads(as_user(memreel, "tree", "t.reel", "--heap=pool", "--json"))["bytes"], 4242
            )
        self.assertIn("main.c", as_user(memreel, "report", "t.reel") + as_user(memreel, "tree", "t.reel"))

        with started([*AS_USER, memreel, "view", "t.reel", "--no-browser"], folder, env) as viewer:
            url = viewer.stdout.readline().decode().strip()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            self.assertIn(b"<script", direct.open(url).read())
            self.assertIn(
                "pool", [heap["name"] for heap in json.load(direct.open(url + "api/info"))["heaps"]]
            )
            viewer.terminate()
            self.assertEqual(finish(viewer).returncode, 0)

    def test_a_moved_prefix_with_a_space(self):
        prefix = self.top / "moved prefix"
        self.use(prefix)
        for path in [
            "man/man1/memreel.1",
            "bash-completion/completions/memreel",
            "zsh/vendor-completions/_memreel",
        ]:
            self.assertIn("--free", (prefix / "share" / path).read_text().replace("\\", ""))

    def test_the_debian_package(self):
        self.assertIsNone(shutil.which("memreel", path="/usr/bin"), "this test would remove your memreel")
        self.addCleanup(subprocess.run, [*AS_ROOT, "dpkg", "--purge", "memreel"], check=True)
        subprocess.run([*AS_ROOT, "dpkg", "--install", self.top / "memreel.deb"], check=True)
        self.use(Path("/usr"))
