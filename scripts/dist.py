"""Packs a build for release. Usage: dist.py binaries|sources BUILD

`binaries` writes the archive and the .deb, which hold the same files, to BUILD/dist. `sources` writes the
source code that must be offered beside them. Equal sources and Debian packages give equal bytes.
"""
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from private_apt import PrivateApt, debian_mirrors
from sysroot import MANIFESTS, SYSROOT

ROOT = Path(__file__).resolve().parents[1]
# The date of every file. It is not the commit's, so that a copy without the history gives the same bytes.
EPOCH = os.environ.get("SOURCE_DATE_EPOCH", "946684800")

# src/dist/self_contained.cpp reads these.
LOCALE = "usr/lib/locale/C.utf8/LC_CTYPE"
TERMINALS = "linux screen screen-256color tmux tmux-256color vt100 xterm xterm-256color".split()
# What the linker's list of inputs cannot show: libraries that are compiled from headers, and the data above.
UNLINKED = "libcli11-dev libfmt-dev libprotozero-dev nlohmann-json3-dev libc-bin ncurses-base".split()
# The source packages under the LGPL.
COPYLEFT = ["elfutils", "glibc", "libiberty", "libmicrohttpd"]

DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}

CONTROL = """\
Package: memreel
Version: {version}
Architecture: {architecture}
Maintainer: The memreel maintainers
Installed-Size: {kibibytes}
Section: devel
Priority: optional
Suggests: debuginfod, libc6-dbg, llvm
Built-Using: {sources}
Description: time-travel memory profiler
 Records every allocation of a program and shows its heap at any instant.
"""


class Source(NamedTuple):
    """A Debian source package."""

    name: str
    version: str


class Build:
    """A build folder. Its libraries are the machine's, or in a cross build mostly the sysroot's."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        settings = dict(re.findall(r"^(\w+):\w+=(.*)$", (folder / "CMakeCache.txt").read_text(), re.M))
        self.version = settings["CMAKE_PROJECT_VERSION"]
        self.strip = settings["CMAKE_STRIP"]
        self.is_cross = "CMAKE_TOOLCHAIN_FILE" in settings
        self.processor = "aarch64" if self.is_cross else platform.machine()
        self.system = SYSROOT if self.is_cross else Path("/")


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    env = {**os.environ, "SOURCE_DATE_EPOCH": EPOCH, "LC_ALL": "C"}
    return subprocess.run(command, cwd=cwd, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


def installed_sources(files: set[Path], packages: list[str]) -> dict[Source, Path]:
    """The sources of some packages of the machine, and of those that have the files."""
    owners = {line.partition(": ")[0] for line in run("dpkg-query", "--search", *files).splitlines()}
    fields = "${source:Package} ${source:Version} ${Package}\n"
    rows = run("dpkg-query", "--show", "--showformat", fields, *owners, *packages).splitlines()
    return {
        Source(name, version): Path("/usr/share/doc", package, "copyright")
        for name, version, package in sorted(map(str.split, rows))
    }


def unpacked_sources(files: set[Path], packages: list[str]) -> dict[Source, Path]:
    """The same for the sysroot."""
    return {
        Source(*path.with_suffix(".source").read_text().split()): SYSROOT
        / f"usr/share/doc/{path.stem}/copyright"
        for path in sorted(MANIFESTS.glob("*.list"))
        if path.stem in packages or not files.isdisjoint(map(Path, path.read_text().splitlines()))
    }


def linked_sources(build: Build) -> dict[Source, Path]:
    """Each source package that has a part in the static memreel, with its copyright file."""
    inputs = re.findall(r"^(/\S+\.a):$", (build.folder / "static/inputs.d").read_text(), re.M)
    libraries = {Path(name).resolve() for name in inputs}
    installed = {
        path for path in libraries if path.is_relative_to("/usr") and not path.is_relative_to(build.folder)
    }
    if not build.is_cross:
        return dict(sorted(installed_sources(installed, UNLINKED).items()))
    return dict(sorted((installed_sources(installed, []) | unpacked_sources(libraries, UNLINKED)).items()))


def add_licences(build: Path, folder: Path, sources: dict[Source, Path]) -> None:
    for source, licence in sources.items():
        copy(licence, folder / f"{source.name}.txt")
        # Debian's copyright files leave out the text of the common licences.
        for name in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", licence.read_text()):
            copy(Path("/usr/share/common-licenses", name), folder / "common-licenses" / name)
    copy(build / "src/server/page_licences.txt", folder / "viewer.txt")
    table = "\n".join(f"    {source.name:<20}{source.version}" for source in sources)
    notice = (ROOT / "cmake/NOTICE.in").read_text()
    (folder / "NOTICE").write_text(notice.format(sources=table, copyleft=", ".join(COPYLEFT)))


def install(build: Build, prefix: Path) -> None:
    run("cmake", "--install", build.folder, "--prefix", prefix, "--strip")
    copy(build.folder / "static/memreel", prefix / "bin/memreel")
    for library in prefix.rglob("*.a"):
        run(build.strip, "--strip-debug", "--enable-deterministic-archives", library)
    copy(build.system / LOCALE, prefix / "lib/memreel/locale/C.utf8/LC_CTYPE")
    for terminal in TERMINALS:
        name = f"terminfo/{terminal[0]}/{terminal}"
        # Debian 13 has moved them.
        source = next(path for top in ("lib", "usr/share") if (path := build.system / top / name).exists())
        copy(source, prefix / "lib/memreel" / name)


def normalize(folder: Path) -> None:
    """Removes the traces of the umask and the clock."""
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o755 if path.is_dir() or path.stat().st_mode & 0o100 else 0o644)
        os.utime(path, (int(EPOCH), int(EPOCH)))


def write_archive(folder: Path, output: Path) -> None:
    normalize(folder)
    archive = output / f"{folder.name}.tar.gz"
    options = ["--format=gnu", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "-I", "gzip -9n"]
    run("tar", *options, "-cf", archive, folder.name, cwd=folder.parent)
    print(archive)


def write_deb(prefix: Path, build: Build, sources: list[Source]) -> None:
    root = prefix.with_name("deb")
    shutil.copytree(prefix, root / "usr")
    architecture = DEBIAN_ARCHITECTURES[build.processor]
    control = CONTROL.format(
        version=build.version,
        architecture=architecture,
        kibibytes=sum(path.stat().st_size for path in prefix.rglob("*") if path.is_file()) // 1024,
        sources=", ".join(f"{source.name} (= {source.version})" for source in sources),
    )
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text(control)
    normalize(root)
    package = build.folder / f"dist/memreel_{build.version}_{architecture}.deb"
    # Older versions of dpkg cannot read zstd.
    run("dpkg-deb", "--root-owner-group", "-Zxz", "--threads-max=1", "--build", root, package)
    print(package)


def pack_binaries(build: Build, scratch: Path) -> None:
    prefix = scratch / f"memreel-{build.version}-linux-{build.processor}"
    sources = linked_sources(build)
    install(build, prefix)
    add_licences(build.folder, prefix / "share/doc/memreel/licences", sources)
    write_archive(prefix, build.folder / "dist")
    write_deb(prefix, build, list(sources))


def download_sources(sources: list[Source], folder: Path, state: Path) -> None:
    lines = [f"deb-src {address} {suite} main" for address, suite in debian_mirrors()]
    apt = PrivateApt(state, lines, DEBIAN_ARCHITECTURES[platform.machine()])
    folder.mkdir()
    apt.get("source", "--download-only", "--only-source", *map("=".join, sources), cwd=folder)


def pack_sources(build: Build, scratch: Path) -> None:
    folder = scratch / f"memreel-{build.version}-sources"
    for name in run("git", "ls-files", "-z").split("\0"):
        if (ROOT / name).is_file():
            copy(ROOT / name, folder / "memreel" / name)
    sources = [source for source in linked_sources(build) if source.name in COPYLEFT]
    download_sources(sources, folder / "libraries", scratch / "apt")
    write_archive(folder, build.folder / "dist")


def main() -> None:
    pack = {"binaries": pack_binaries, "sources": pack_sources}[sys.argv[1]]
    build = Build(Path(sys.argv[2]).resolve())
    (build.folder / "dist").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="memreel-dist-") as scratch:
        pack(build, Path(scratch))


if __name__ == "__main__":
    main()
