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

ROOT = Path(__file__).resolve().parents[1]
# The date of every file. It is not the commit's, so that a copy without the history gives the same bytes.
EPOCH = os.environ.get("SOURCE_DATE_EPOCH", "946684800")

# src/dist/self_contained.cpp reads these.
LOCALE = Path("/usr/lib/locale/C.utf8/LC_CTYPE")
TERMINALS = "linux screen screen-256color tmux tmux-256color vt100 xterm xterm-256color".split()
# What the linker's list of inputs cannot show: libraries that are compiled from headers, and the data above.
UNLINKED = "libcli11-dev libfmt-dev libprotozero-dev nlohmann-json3-dev libc-bin ncurses-base".split()
# The source packages under the LGPL.
COPYLEFT = ["elfutils", "glibc", "libiberty", "libmicrohttpd"]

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


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    env = {**os.environ, "SOURCE_DATE_EPOCH": EPOCH, "LC_ALL": "C"}
    return subprocess.run(command, cwd=cwd, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)


def linked_sources(build: Path) -> dict[Source, Path]:
    """Each source package that has a part in the static memreel, with its copyright file."""
    inputs = re.findall(r"^(/usr/\S+\.a):$", (build / "static/inputs.d").read_text(), re.M)
    libraries = {Path(name).resolve() for name in inputs}
    owners = run("dpkg-query", "--search", *(path for path in libraries if not path.is_relative_to(build)))
    packages = {line.partition(": ")[0] for line in owners.splitlines()} | set(UNLINKED)
    fields = "${source:Package} ${source:Version} ${Package}\n"
    rows = sorted(map(str.split, run("dpkg-query", "--show", "--showformat", fields, *packages).splitlines()))
    return {
        Source(name, version): Path("/usr/share/doc", package, "copyright") for name, version, package in rows
    }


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


def install(build: Path, prefix: Path) -> None:
    run("cmake", "--install", build, "--prefix", prefix, "--strip")
    copy(build / "static/memreel", prefix / "bin/memreel")
    for library in prefix.rglob("*.a"):
        run("strip", "--strip-debug", "--enable-deterministic-archives", library)
    copy(LOCALE, prefix / "lib/memreel/locale/C.utf8/LC_CTYPE")
    for path in map(Path, run("dpkg-query", "--listfiles", "ncurses-base").splitlines()):
        if path.name in TERMINALS and path.parents[1].name == "terminfo":
            copy(path, prefix / "lib/memreel/terminfo" / path.parent.name / path.name)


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


def write_deb(prefix: Path, output: Path, version: str, sources: list[Source]) -> None:
    root = prefix.with_name("deb")
    shutil.copytree(prefix, root / "usr")
    architecture = run("dpkg", "--print-architecture").strip()
    control = CONTROL.format(
        version=version,
        architecture=architecture,
        kibibytes=sum(path.stat().st_size for path in prefix.rglob("*") if path.is_file()) // 1024,
        sources=", ".join(f"{source.name} (= {source.version})" for source in sources),
    )
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text(control)
    normalize(root)
    package = output / f"memreel_{version}_{architecture}.deb"
    # Older versions of dpkg cannot read zstd.
    run("dpkg-deb", "--root-owner-group", "-Zxz", "--threads-max=1", "--build", root, package)
    print(package)


def pack_binaries(build: Path, version: str, scratch: Path) -> None:
    prefix = scratch / f"memreel-{version}-linux-{platform.machine()}"
    sources = linked_sources(build)
    install(build, prefix)
    add_licences(build, prefix / "share/doc/memreel/licences", sources)
    write_archive(prefix, build / "dist")
    write_deb(prefix, build / "dist", version, list(sources))


def download_sources(sources: list[Source], folder: Path, state: Path) -> None:
    """Asks the machine's Debian mirrors, with lists of its own, so that apt's settings need no change."""
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)", "Origin: Debian")
    lines = (f"deb-src {mirror} main\n" for mirror in sorted(set(mirrors.splitlines())))
    (state / "lists/partial").mkdir(parents=True)
    (state / "sources.list").write_text("".join(lines))
    settings = [
        f"Dir::Etc::SourceList={state}/sources.list",
        "Dir::Etc::SourceParts=-",
        f"Dir::Cache={state}",
    ]
    apt = ["apt-get", "-qq", *(f"-o{setting}" for setting in [*settings, f"Dir::State::Lists={state}/lists"])]
    run(*apt, "update")
    folder.mkdir()
    run(*apt, "source", "--download-only", "--only-source", *map("=".join, sources), cwd=folder)


def pack_sources(build: Path, version: str, scratch: Path) -> None:
    folder = scratch / f"memreel-{version}-sources"
    for name in run("git", "ls-files", "-z").split("\0"):
        if (ROOT / name).is_file():
            copy(ROOT / name, folder / "memreel" / name)
    sources = [source for source in linked_sources(build) if source.name in COPYLEFT]
    download_sources(sources, folder / "libraries", scratch / "apt")
    write_archive(folder, build / "dist")


def main() -> None:
    pack = {"binaries": pack_binaries, "sources": pack_sources}[sys.argv[1]]
    build = Path(sys.argv[2]).resolve()
    version = run(build / "static/memreel", "--version").split()[-1]
    (build / "dist").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="memreel-dist-") as scratch:
        pack(build, version, Path(scratch))


if __name__ == "__main__":
    main()
