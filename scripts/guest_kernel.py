"""The kernels of vm.py's guest, which come from Debian and stay in the user's cache folder."""
import fcntl
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from private_apt import PrivateApt, debian_mirrors
from sysroot import CACHE, unpack

# The release of Debian and the package for each size of a page. Debian builds no kernel with the largest.
PACKAGES = {
    "4k": ("bookworm", "linux-image-arm64"),
    "16k": ("trixie", "linux-image-arm64-16k"),
    "64k": ("bookworm", "linux-source"),
}
PAGE_SIZES = [*PACKAGES]
# These give the guest the machine's folders.
MODULES = ["virtio_mmio", "9pnet_virtio", "9p"]


def download(suite: str, package: str, scratch: Path) -> Path:
    """Gets the present release of the kernel that a metapackage stands for."""
    mirror = next(address for address, name in debian_mirrors() if "-" not in name)
    apt = PrivateApt(scratch / "apt", [f"deb {mirror} {suite} main"], "arm64")
    name = re.findall(r"Depends: (linux-(?:image|source)-\S+)", apt.cache("depends", package))[0]
    apt.get("download", name, cwd=scratch)
    return next(scratch.glob("*.deb"))


def take_modules(names: list[str], package: Path, folder: Path) -> None:
    """Copies modules and those that they need, numbered in the order in which they must be loaded."""
    for name in names:
        # A module that has no file is part of the kernel.
        for path in package.rglob(f"{name}.ko*"):
            code = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            needs = re.findall(rb"\0depends=([^\0]*)", code)[0].decode()
            take_modules(needs.split(",") if needs else [], package, folder)
            if not any(folder.glob(f"*-{name}.ko")):
                (folder / f"{len(list(folder.iterdir())):02}-{name}.ko").write_bytes(code)


def build_kernel(source: Path, configuration: Path, scratch: Path) -> Path:
    print("Building a kernel, which takes some minutes", file=sys.stderr)
    tree = scratch / "linux"
    tree.mkdir()
    subprocess.run(["tar", "-xf", source, "--strip-components=1"], cwd=tree, check=True)
    make = [
        "make",
        "-s",
        f"-j{len(os.sched_getaffinity(0))}",
        "ARCH=arm64",
        "CROSS_COMPILE=aarch64-linux-gnu-",
    ]
    subprocess.run([*make, f"KCONFIG_ALLCONFIG={configuration}", "allnoconfig"], cwd=tree, check=True)
    subprocess.run([*make, "Image"], cwd=tree, check=True)
    return tree / "arch/arm64/boot/Image"


def kernel_folder(page_size: str) -> Path:
    """A folder with the kernel as `Image`, and the folder `modules`."""
    folder = CACHE / f"kernel-{page_size}"
    with open(CACHE / f"kernel-{page_size}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as name:
                scratch = Path(name)
                result = scratch / "result"
                (result / "modules").mkdir(parents=True)
                unpack(download(*PACKAGES[page_size], scratch), scratch)
                if source := next(scratch.glob("usr/src/linux-source-*.tar.xz"), None):
                    configuration = Path(__file__).resolve().with_name("guest") / f"kernel-{page_size}.config"
                    shutil.copy(build_kernel(source, configuration, scratch), result / "Image")
                else:
                    shutil.copy(next(scratch.glob("boot/vmlinuz-*")), result / "Image")
                    take_modules(MODULES, scratch, result / "modules")
                result.rename(folder)
    return folder
