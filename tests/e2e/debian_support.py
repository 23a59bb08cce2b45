"""What the tests that make a Debian system of their own share."""
import os
import shutil
import subprocess

from support import ROOT

AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]


def output_of(*command):
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def copy_sources(folder):
    """Copies what a clone would have if all changes were committed."""
    git = ["git", "-c", f"safe.directory={ROOT}"]
    for name in output_of(*git, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)


def bootstrap(suite, folder):
    """Installs the least of a release of Debian, from this machine's mirror."""
    subprocess.run([*AS_ROOT, "apt-get", "--quiet", "update"], check=True)
    mirrors = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    assert mirrors, "apt has no Debian mirror in its sources"
    subprocess.run([*AS_ROOT, "debootstrap", "--variant=minbase", suite, folder, mirrors[0]], check=True)
