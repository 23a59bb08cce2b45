"""Makes the sysroot for AArch64, if it lacks a package, and prints its path. Usage: sysroot.py

The sysroot is Debian's arm64 packages, unpacked in the user's cache folder. The cross compiler takes its
libraries from there, and the guest of vm.py its programs. Nothing is installed on the machine.
"""
import compileall
import fcntl
import os
import re
import subprocess
from pathlib import Path

from private_apt import PrivateApt, debian_mirrors

# cmake/aarch64.cmake knows this path too.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "memreel/aarch64")
SYSROOT = CACHE / "sysroot"
# For each package NAME, NAME.list has its files and NAME.source the name and version of its source package.
MANIFESTS = SYSROOT / "var/lib/unpacked"


def wanted_packages() -> set[str]:
    lines = [line.split() for line in Path(__file__).with_name("packages.txt").read_text().splitlines()]
    libraries = {name for line in lines if line[:1] == ["build"] for name in line if name.endswith("-dev")}
    return libraries | {name for line in lines if line[:1] == ["sysroot"] for name in line[1:]}


def unpack(package: Path, folder: Path, *patterns: str) -> list[str]:
    """Returns the names of the files."""
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as contents:
        tar = ["tar", "-xv", "--keep-directory-symlink", "--no-same-owner", "--wildcards", *patterns]
        names = subprocess.check_output(tar, cwd=folder, stdin=contents.stdout, text=True)
    if contents.returncode != 0:
        raise SystemExit(f"{package} is damaged")
    return names.splitlines()


def add(package: Path) -> None:
    fields = "${Package} ${source:Package} ${source:Version}"
    name, *source = subprocess.check_output(
        ["dpkg-deb", "-W", "--showformat", fields, package], text=True
    ).split()
    manifest = MANIFESTS / f"{name}.source"
    if manifest.exists() and manifest.read_text().split() == source:
        return
    paths = [SYSROOT / file for file in unpack(package, SYSROOT)]
    for path in paths:
        # An absolute link would lead the compiler to the machine's own library.
        if path.is_symlink() and (target := path.readlink()).is_absolute():
            path.unlink()
            path.symlink_to(os.path.relpath(SYSROOT / target.relative_to("/"), path.parent.resolve()))
        # Python would take long to compile its library under emulation, and could not keep the result.
        elif re.search(r"/usr/lib/python3\.\d+/(?!test/|lib2to3/).*\.py$", str(path)):
            compileall.compile_file(path, quiet=1)
    (MANIFESTS / f"{name}.list").write_text(
        "".join(f"{path.parent.resolve() / path.name}\n" for path in paths)
    )
    manifest.write_text(" ".join(source))


def make_sysroot() -> Path:
    MANIFESTS.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "sysroot.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        stamp = MANIFESTS / "wanted"
        present = set(stamp.read_text().split()) if stamp.exists() else set()
        wanted = wanted_packages() | present
        if wanted != present:
            for name in ("bin", "lib", "sbin"):
                (SYSROOT / "usr" / name).mkdir(parents=True, exist_ok=True)
                if not (SYSROOT / name).is_symlink():
                    (SYSROOT / name).symlink_to(f"usr/{name}")
            sources = [f"deb {address} {suite} main" for address, suite in debian_mirrors()]
            apt = PrivateApt(CACHE / "apt", sources, "arm64")
            apt.get("autoclean")
            apt.get("install", "--download-only", "--no-install-recommends", *sorted(wanted))
            for package in sorted(apt.archives.glob("*.deb")):
                add(package)
            stamp.write_text("\n".join(sorted(wanted)))
    return SYSROOT


if __name__ == "__main__":
    print(make_sysroot())
