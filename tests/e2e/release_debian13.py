"""The README's commands work on a bare Debian 13, and its compiler has nothing to warn of."""
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from debian_support import AS_ROOT, bootstrap, copy_sources, output_of
from support import ROOT

# The new system reaches the package mirror and npm's registry in the same way as this machine does.
PREPARE = """
root=$1 files=$2
apt-config dump | grep -E '^Acquire::(Check-|https?::Proxy)' >"$root/etc/apt/apt.conf.d/host" || true
cp --dereference /etc/hosts /etc/resolv.conf "$root/etc"
cp /etc/ssl/certs/ca-certificates.crt "$root/etc/host-certificates.crt"
cp -r "$files" "$root/memreel"
"""

# The mounts vanish with their namespace. After a chroot, unlike a pivot_root, no test could make a namespace.
ENTER = """
mount --bind "$1" "$1"
cd "$1"
mount -t proc proc proc
mount --rbind /dev dev
mount --rbind /sys sys
pivot_root . mnt
umount --lazy /mnt
cd /memreel
env -i HOME=/root PATH=/usr/sbin:/usr/bin NODE_EXTRA_CA_CERTS=/etc/host-certificates.crt \\
    npm_config_registry="$2" sh -ec "$3"
"""


class Debian13(unittest.TestCase):
    def setUp(self):
        top = Path(tempfile.mkdtemp(prefix="memreel-debian13-"))
        self.addCleanup(subprocess.run, [*AS_ROOT, "rm", "-rf", "--one-file-system", top], check=True)
        self.system = top / "system"
        copy_sources(top / "sources")
        bootstrap("trixie", self.system)
        subprocess.run([*AS_ROOT, "sh", "-ec", PREPARE, "sh", self.system, top / "sources"], check=True)

    def inside(self, command):
        """Runs a command in the new system, and both shows and returns its output."""
        registry = output_of("npm", "config", "get", "registry").strip()
        unshare = ["unshare", "--mount", "--pid", "--kill-child"]
        enter = [*AS_ROOT, *unshare, "bash", "-ec", ENTER + "exit", "bash", self.system, registry, command]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        lines = []
        with subprocess.Popen(enter, text=True, errors="replace", **pipes) as process:
            for line in process.stdout:
                print(line, end="", flush=True)
                lines.append(line)
        self.assertEqual(process.returncode, 0, command)
        return "".join(lines)

    def test_readme(self):
        self.assertRegex(self.inside("cat /etc/debian_version"), r"^13\.")
        commands = re.findall(r"^\./dev [^#\n]*", (ROOT / "README.md").read_text(), re.M)
        self.assertLessEqual({"./dev demo", "./dev test"}, {command.strip() for command in commands})
        for command in commands:
            with self.subTest(command):
                self.assertEqual(re.findall(r".*: warning: .*\[-W.*", self.inside(command)), [])
