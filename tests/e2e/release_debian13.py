"""The README's commands work on a bare Debian 13, and its compiler has nothing to warn of."""
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import ROOT

AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]

# The new system reaches the package mirror and npm's registry in the same way as this machine does.
BOOTSTRAP = """
root=$1 mirror=$2 files=$3
debootstrap --variant=minbase trixie "$root" "$mirror"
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


def output_of(*command):
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def copy_sources(folder):
    """Copies what a clone would have if all changes were committed."""
    git = ["git", "-c", f"safe.directory={ROOT}"]
    for name in output_of(*git, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)


class Debian13(unittest.TestCase):
    def setUp(self):
        top = Path(tempfile.mkdtemp(prefix="memreel-debian13-"))
        self.addCleanup(subprocess.run, [*AS_ROOT, "rm", "-rf", "--one-file-system", top], check=True)
        self.system = top / "system"
        copy_sources(top / "sources")
        subprocess.run([*AS_ROOT, "apt-get", "--quiet", "update"], check=True)
        mirrors = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
        self.assertTrue(mirrors, "apt has no Debian mirror in its sources")
        bootstrap = ["sh", "-ec", BOOTSTRAP, "sh", self.system, mirrors[0], top / "sources"]
        subprocess.run([*AS_ROOT, *bootstrap], check=True)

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
