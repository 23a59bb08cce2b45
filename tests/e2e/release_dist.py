"""Uses the archive and the .deb as an ordinary user, on three releases of Debian and on an empty system.

MEMREEL_DIST names a folder that has both already.
MEMREEL_SYSTEMS names one that keeps the systems between runs.
"""
import contextlib
import fcntl
import json
import os
import re
import select
import shutil
import signal
import struct
import subprocess
import tempfile
import termios
import urllib.request
from pathlib import Path

import release_old_glibc
from attach_support import Obedient, running
from debian_support import bootstrap, copy_sources, output_of
from release_old_glibc import VERSIONS, building_for, sysroots
from support import ROOT, TIMEOUT, MemreelTest, bytes_under, finish, run, started

DIST = Path(os.environ.get("MEMREEL_DIST", ROOT / "build/dist"))
NOBODY = 65534

# Makes $1 the root of a mount namespace, with the other arguments at their usual paths, and keeps it open.
HOLD = """
mount --bind "$1" "$1"
cd "$1"
shift
mkdir -p proc dev tmp mnt
mount --rbind /proc proc
mount --rbind /dev dev
mount -t tmpfs tmpfs tmp
for shared; do
    mkdir -p "./$shared"
    mount --bind "$shared" "./$shared"
done
pivot_root . mnt
echo $$
read -r _ || true
"""


def setUpModule():
    if "MEMREEL_DIST" not in os.environ:
        shutil.rmtree(DIST, ignore_errors=True)
        subprocess.run([ROOT / "dev", "dist"], check=True)


def packed(pattern):
    [path] = DIST.glob(pattern)
    return path


def unpack(folder):
    subprocess.run(["tar", "-xf", packed("memreel-*-linux-*.tar.gz"), "-C", folder], check=True)
    [prefix] = folder.glob("memreel-*")
    return prefix


class Contents(MemreelTest):
    def setUp(self):
        super().setUp()
        self.prefix = unpack(self.folder)

    def test_the_program_is_static_and_small(self):
        headers = output_of("readelf", "--program-headers", "--dynamic", self.prefix / "bin/memreel")
        self.assertIn("Position-Independent", headers)
        self.assertNotRegex(headers, "INTERP|NEEDED")
        self.assertLess(packed("memreel-*-linux-*.tar.gz").stat().st_size, 8 << 20)

    def test_the_package_has_the_same_files_and_needs_nothing(self):
        self.assertEqual(output_of("dpkg-deb", "--field", packed("*.deb"), "Depends", "Pre-Depends"), "")
        self.shell(f"dpkg-deb --extract '{packed('*.deb')}' deb; diff -r deb/usr '{self.prefix}' >&2")

    def test_each_library_has_its_licence(self):
        licences = self.prefix / "share/doc/memreel/licences"
        listed = re.findall(r"^    (\S+) +\d\S*$", (licences / "NOTICE").read_text(), re.M)
        self.assertLess({"glibc", "elfutils", "libmicrohttpd", "libiberty", "cli11", "sqlite3"}, set(listed))
        for name in listed:
            self.assertIn("copyright", (licences / f"{name}.txt").read_text().lower())
        for name in "LGPL-2.1", "LGPL-3", "GPL-3":
            self.assertIn("GENERAL PUBLIC LICENSE", (licences / "common-licenses" / name).read_text())
        self.assertIn("react-dom", (licences / "viewer.txt").read_text())

    def test_the_program_inherits_nothing_new_and_may_be_a_memreel(self):
        memreel = self.prefix / "bin/memreel"
        record = ["env", "-i", "A=1", memreel, "record", "-o", "outer.reel", "--"]
        inherited = self.assert_status(run([*record, "/usr/bin/env"], self.folder), 0).stdout
        self.assertCountEqual(re.findall(r"^\w+", inherited, re.M), ["A", "LD_PRELOAD", "MEMREEL_SESSION"])
        inner = f"'{memreel}' record -o t.reel -- {self.build('overflow.c')} 0"
        outer = self.assert_status(run([*record, "/bin/sh", "-c", inner + "; true"], self.folder), 0)
        self.assertIn("statically linked", outer.stderr)
        self.assertEqual(bytes_under(self.live_stacks("t.reel"), "main", "keeps"), 500)


class Reproducible(MemreelTest):
    def test_a_build_elsewhere_gives_the_same_bytes(self):
        copy_sources(self.folder)
        subprocess.run(
            [self.folder / "dev", "dist"], check=True, umask=0o077, env={**os.environ, "TZ": "XXX-9"}
        )
        for path in packed("memreel-*-linux-*.tar.gz"), packed("*.deb"):
            self.shell(f"cmp '{path}' 'build/dist/{path.name}' >&2")


class Systems(MemreelTest):
    @classmethod
    def setUpClass(cls):
        assert os.geteuid() == 0, "only root can make the systems"
        release_old_glibc.setUpModule()
        top = tempfile.mkdtemp(prefix="memreel-systems-")
        cls.addClassCleanup(subprocess.run, ["rm", "-rf", "--one-file-system", top], check=True)
        cls.systems = Path(os.environ.get("MEMREEL_SYSTEMS", top))

    def setUp(self):
        super().setUp()
        self.folder.chmod(0o777)
        (self.folder / "any where").mkdir()
        self.program = unpack(self.folder / "any where") / "bin/memreel"

    def enter(self, root):
        """From now on memreel, and what `as_user` or `as_root` starts, sees that folder as the root."""
        hold = ["unshare", "--mount", "sh", "-ec", HOLD, "sh", root, self.folder, *sysroots.values()]
        holder = self.enterContext(started(hold, self.folder, stderr=None))
        enter = ["nsenter", f"--target={int(holder.stdout.readline())}", "--mount", f"--wdns={self.folder}"]
        clean = ["env", "--default-signal", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "TERM=xterm-256color"]
        self.as_root = [*clean, *enter]
        self.as_user = [*self.as_root, f"--setuid={NOBODY}", f"--setgid={NOBODY}"]

    def memreel(self, *arguments, status=0, **options):
        return self.assert_status(
            run([*self.as_user, self.program, *arguments], self.folder, **options), status
        )

    def start(self, *arguments, **options):
        return started([*self.as_user, self.program, *arguments], self.folder, bufsize=0, **options)

    def lost_bytes(self):
        return json.loads(self.memreel("leaks", "t.reel", "--json").stdout)["lost_bytes"]

    def check_record(self, program):
        self.record(program, stdin="lose\nhold 1000\n")
        self.assert_sound()
        self.assertEqual(bytes_under(self.live_stacks(), "main", "hold_block"), 1000)
        self.assertRegex(self.memreel("report", "t.reel").stdout, r"lose_block.*obedient\.c:\d+")
        self.assertEqual(self.lost_bytes(), 7777)

    def check_attach(self, program):
        with running([*self.as_user, program], self.folder) as process:
            obedient = Obedient(process)
            with self.start("record", "-o", "t.reel", "-p", str(process.pid)) as memreel:
                self.assertIn(b"attached to", memreel.stderr.readline())
                obedient.do("hold 1000", "thread")
                memreel.send_signal(signal.SIGINT)
                self.assert_status(finish(memreel), 0)
            self.assertTrue(obedient.ask("intact"))
            self.assert_status(finish(process), 0)
        self.assert_sound()
        self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 1500)

    def check_view(self):
        with self.start("view", "t.reel", "--no-browser") as viewer:
            url = viewer.stdout.readline().decode().strip()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            self.assertIn(b"<script", direct.open(url).read())
            self.assertIn(b"hold_block", direct.open(url + "api/tree?by=function&at=end").read())
            viewer.terminate()
            self.assert_status(finish(viewer), 0)

    def check_wide_characters(self, program):
        self.shell(f"objcopy --strip-debug --redefine-sym hold_block=漢字 {program} wide")
        self.record("./wide", stdin="hold 900000\n")
        self.assertIn("漢字", self.memreel("tree", "t.reel").stdout)
        with contextlib.ExitStack() as stack:
            screen, terminal = (stack.enter_context(open(end, "r+b", buffering=0)) for end in os.openpty())
            fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 30, 120, 0, 0))
            top = stack.enter_context(self.start("top", "t.reel", stdin=terminal, stdout=terminal))
            shown = b""
            while "漢字".encode() not in shown:
                self.assertTrue(select.select([screen], [], [], TIMEOUT)[0], shown)
                shown += screen.read(1 << 16)
            screen.write(b"q")
            self.assertEqual(top.wait(TIMEOUT), 0)

    def check_all(self, program):
        self.check_record(program)
        self.check_attach(program)
        self.check_view()
        self.check_wide_characters(program)

    def check_debian(self, suite, release):
        root = self.systems / suite
        if not root.exists():
            bootstrap(suite, root)
        self.enter(root)
        self.assertRegex((root / "etc/debian_version").read_text(), rf"^{release}\.")
        # It is built for the oldest glibc, and runs with the system's.
        old = sysroots["2.17"]
        flags = f"--sysroot={old} -B{old}/usr/lib64 -L{old}/usr/lib64 -L{old}/lib64 -ldl"
        program = self.build("attach/obedient.c", flags)
        self.check_all(program)

        # The machine's name services are shared libraries, which memreel must leave alone.
        (root / "etc/nsswitch.conf").write_text("hosts: compat\n")
        (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
        with self.start("listen", "--bind", "localhost", "--port", "0", stderr=subprocess.STDOUT) as listener:
            self.assertRegex(listener.stdout.readline().decode(), "Listening on 127.0.0.1")
            listener.terminate()

        shutil.copy(packed("*.deb"), self.folder / "memreel.deb")
        self.assert_status(run([*self.as_root, "dpkg", "--install", "memreel.deb"], self.folder), 0)
        self.program = "memreel"
        self.check_record(program)
        self.assert_status(run([*self.as_root, "dpkg", "--purge", "memreel"], self.folder), 0)

    def test_debian_11(self):
        self.check_debian("bullseye", 11)

    def test_debian_12(self):
        self.check_debian("bookworm", 12)

    def test_debian_13(self):
        self.check_debian("trixie", 13)

    def test_programs_that_bring_their_glibc_to_an_empty_system(self):
        root = self.systems / "empty"
        root.mkdir(exist_ok=True)
        self.enter(root)
        for version in VERSIONS:
            with self.subTest(version), building_for(version):
                self.check_all(self.build("attach/obedient.c"))
