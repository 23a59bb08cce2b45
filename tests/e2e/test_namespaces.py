"""Children that enter another network namespace or root folder before they run a program."""
import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from support import BUILD_ENV, MEMREEL, PROGRAMS, MemreelTest, bytes_under, finish, run, wait_until

AS_ROOT = [] if os.geteuid() == 0 else ["unshare", "-r"]
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
HOLD = ["/bin/jailer", "hold", "1111", "/bin/jailer", "hold", "222"]

# The library is reached through an absolute link, which means nothing outside the root.
MAKE_ROOT = f"""
mkdir -p root/bin root/opt root/proc root/old root/dev
echo 'void* malloc(unsigned long); void* hold_in_library(unsigned long n) {{ return malloc(n); }}' |
    $CC -shared -fPIC -x c - -o libjail.so
$CC '{PROGRAMS}/jailer.c' -L. -ljail -Wl,-rpath,/jail:"$PWD" -o jailer
cp libjail.so root/opt
ln -s /opt root/jail
cp jailer /bin/sh root/bin
for library in $(ldd jailer /bin/sh | grep -o '[[:space:]]/\\(usr/\\)*lib[^ ]*'); do
    cp --parents $library root
done
printf '\\177ELF' > root/bin/junk
chmod +x root/bin/junk
"""


def works(*command):
    return shutil.which(command[0]) is not None and run(command, "/").returncode == 0


@unittest.skipUnless(works(*AS_ROOT, "unshare", "-nm", "true"), "no namespaces here")
class Namespaces(MemreelTest):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="memreel-test-")))
        cls.home.chmod(0o755)
        result = run(["sh", "-ec", MAKE_ROOT], cls.home, BUILD_ENV)
        assert result.returncode == 0, result.stderr
        cls.root, cls.jailer = cls.home / "root", cls.home / "jailer"

    def check(self, *command, launcher=(), memreel=MEMREEL):
        """The command must end up running HOLD, both of whose processes must be recorded."""
        for trace in self.folder.glob("*.reel"):
            trace.unlink()
        files = sorted(self.root.rglob("*"))
        record = [*launcher, memreel, "record", "--snapshot", "none", "-o", "t.reel", "--", *command]
        result = self.assert_status(run(record, self.folder), 0)
        self.assertNotRegex(result.stderr, "ld.so|unrecorded|cannot be recorded|not recorded")
        stacks = self.live_stacks()
        self.assertEqual(bytes_under(stacks, "main", "hold_in_library"), 1333, result.stderr)
        self.assertEqual({frames[-1] for frames, size in stacks if size in (1111, 222)}, {"hold_in_library"})
        self.assertEqual(sorted(self.root.rglob("*")), files)

    def in_mounts(self, script, command=HOLD):
        """A command that runs a script in a mount namespace of its own, which ends by running `command`."""
        return [*AS_ROOT, "unshare", "-m", "sh", "-ec", f'cd {self.root}; {script} "$@"', "sh", *command]

    def test_each_way_to_run_a_program(self):
        for way in "exec", "fork", "vfork", "clone", "spawn", "thread", "fexecve":
            with self.subTest(way):
                self.check(*AS_ROOT, self.jailer, way, self.root, *HOLD)
        self.check(*AS_ROOT, self.jailer, "system", self.root, " ".join(HOLD))
        self.assert_sound()

    def test_pivot_root_with_all_namespaces(self):
        script = "mount --bind . .; cd $PWD; pivot_root . old; exec"
        self.check(*AS_ROOT, "unshare", "-npf", *self.in_mounts(script))

    def test_read_only_root_with_proc(self):
        # Only exec can take the recorder as a descriptor, and the shell uses that.
        script = "mount --bind -o ro . .; cd $PWD; mount --rbind /proc proc; exec chroot ."
        self.check(*self.in_mounts(script, ["/bin/sh", "-c", "/bin/jailer hold 1111; /bin/jailer hold 222"]))

    @unittest.skipUnless(works(*NOBODY, "unshare", "-rn", "true"), "no user namespaces here")
    def test_as_an_ordinary_user(self):
        prefix = self.folder / "prefix"
        shutil.copytree(MEMREEL.parents[1] / "lib/memreel", prefix / "lib/memreel")
        (prefix / "bin").mkdir()
        options = {"launcher": NOBODY, "memreel": shutil.copy(MEMREEL, prefix / "bin")}
        self.folder.chmod(0o777)
        # Unlike the original, the copy is not setuid.
        mount = shutil.copyfile(shutil.which("mount"), self.folder / "mount")
        mount.chmod(0o755)
        script = f'{mount} -t tmpfs none {self.root}/dev; exec chroot {self.root} "$@"'
        self.check("unshare", "-rnm", "sh", "-ec", script, "sh", *HOLD, **options)

    @unittest.skipUnless(works("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"), "no bubblewrap here")
    def test_bubblewrap(self):
        sandbox = ["--unshare-all", "--ro-bind", self.root, "/", "--proc", "/proc", "--dev", "/dev"]
        self.check("bwrap", *sandbox, *HOLD)

    def test_root_that_takes_no_copy_is_named(self):
        result = self.record(*self.in_mounts("mount --bind -o ro . .; cd $PWD; exec chroot ."))
        self.assertNotIn("ld.so", result.stderr)
        self.assertRegex(result.stderr, "/bin/jailer runs with .* could not lend it a copy: it has no folder")
        self.assertIn("could not lend", "".join(sum((self.info(t)["caveats"] for t in self.traces()), [])))

    def test_static_program_gets_no_copy(self):
        self.build("hold.c", "-static", self.root / "opt/static")
        self.addCleanup((self.root / "opt/static").unlink)
        result = self.record(*AS_ROOT, "chroot", self.root, "/jail/static", "100")
        self.assertRegex(result.stderr, "memreel: /opt/static is statically linked")

    def test_namespace_is_not_kept_alive(self):
        def sockets():
            links = (os.path.realpath(entry.path) for entry in os.scandir(f"/proc/{memreel.pid}/fd"))
            return {link for link in links if re.search(r"socket:\[", link)}

        script = "touch ready; read line; unshare -n sh -c 'echo in; read line'; read line"
        with self.recording(*AS_ROOT, "sh", "-c", script, bufsize=0) as memreel:
            before = sockets()
            memreel.stdin.write(b"\n")
            self.assertEqual(memreel.stdout.readline(), b"in\n")
            self.assertTrue(sockets() - before)
            memreel.stdin.write(b"\n")
            wait_until(lambda: sockets() <= before, "memreel has closed its socket in there")
            self.assert_status(finish(memreel, "\n"), 0)
