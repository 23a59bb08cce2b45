"""Runs a command on an emulated AArch64 machine, and passes on its output and exit status.

The guest boots for this one command, and has no network device. It sees the sysroot as its system, and
the project at the same path as here. Compiling under emulation would take minutes, so its compilers are stubs
that ask this script to run a cross compiler:

    guest: guest/compile                              host: serve()
    writes the command and a copy of its folder  -->  unpacks the copy at the same path, and compiles
    unpacks the folder, and exits likewise       <--  writes the folder, the output and the status

Both ways lead through files in the exchange folder, as does the command's own output.
"""
import argparse
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from guest_kernel import PAGE_SIZES, kernel_folder
from sysroot import SYSROOT, make_sysroot

ROOT = Path(__file__).resolve().parents[1]
GUEST = ROOT / "scripts/guest"

# With the standard's own algorithm, signing a pointer would take most of the emulator's time.
CPU = "max,pauth-impdef=on,sve=off,sme=off"
# The second half only shortens the boot.
KERNEL_OPTIONS = (
    "console=ttyAMA0 panic=-1 quiet mitigations=off cryptomgr.notests audit=0 lsm=yama rodata=off "
    "initcall_blacklist=tracer_init_tracefs,trace_eval_init,ftrace_check_for_weak_functions,init_kprobe_trace"
)
FLAGS = [f"--sysroot={SYSROOT}", f"-B{SYSROOT}/usr/lib/aarch64-linux-gnu"]
COMPILERS = {
    **{name: ["aarch64-linux-gnu-gcc", *FLAGS] for name in ("gcc", "cc")},
    **{name: ["aarch64-linux-gnu-g++", *FLAGS] for name in ("g++", "c++")},
    **{name: [name, "--target=aarch64-linux-gnu"] for name in ("clang", "clang++")},
}
# The guest's own failure, which no command is likely to exit with.
GUEST_FAILED = 125


def write_initramfs(kernel: Path, folder: Path) -> Path:
    shutil.copytree(kernel / "modules", folder / "modules")
    shutil.copy(SYSROOT / "bin/busybox", folder)
    shutil.copy(GUEST / "init", folder)
    names = "".join(f"{path.relative_to(folder)}\n" for path in sorted(folder.rglob("*")))
    archive = folder.with_suffix(".cpio")
    cpio = ["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0", f"--file={archive}"]
    subprocess.run(cpio, cwd=folder, input=names, text=True, check=True)
    return archive


def write_job(command: list[str], exchange: Path, temporary: Path) -> None:
    """Writes the script that guest/init runs."""
    passed = {name: value for name, value in os.environ.items() if name.startswith("MEMREEL")}
    memreel = Path(passed.get("MEMREEL", ROOT / "build-aarch64/bin/memreel")).absolute()
    variables = {
        # Of the tests, in seconds.
        "MEMREEL_TIMEOUT": 1200,
        **passed,
        "MEMREEL": memreel,
        "PATH": f"{memreel.parent}:/opt/bin:/usr/bin:/usr/sbin",
        "TMPDIR": temporary,
        "HOME": "/root",
        "LANG": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    folder = Path.cwd() if Path.cwd().is_relative_to(ROOT) else temporary
    job = [
        "/usr/bin/env",
        "-i",
        "-C",
        folder,
        *(f"{name}={value}" for name, value in variables.items()),
        *command,
    ]
    settings = {"project": ROOT, "temporary": temporary, "compilers": " ".join(COMPILERS)}
    lines = [f"{name}={shlex.quote(str(value))}" for name, value in settings.items()]
    (exchange / "job").write_text("\n".join([*lines, f"set -- {shlex.join(map(str, job))}\n"]))


def write_times(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def serve(request: Path, temporary: Path) -> None:
    """Runs the compiler that guest/compile asks for."""
    folder, include_path, name, *arguments = (request / "command").read_text().split("\0")[:-1]
    temporary.mkdir()
    subprocess.run(["tar", "-xf", request / "before.tar"], cwd=temporary, check=True)
    if "-o" in arguments:
        Path(folder, arguments[arguments.index("-o") + 1]).parent.mkdir(parents=True, exist_ok=True)
    before = write_times(temporary)
    result = subprocess.run(
        [*COMPILERS[name], *arguments],
        cwd=folder,
        env={**os.environ, "CPATH": include_path},
        input=(request / "stdin").read_bytes(),
        capture_output=True,
    )
    (request / "stdout").write_bytes(result.stdout.replace(bytes(SYSROOT), b""))
    (request / "stderr").write_bytes(result.stderr)
    # Only what the compiler wrote goes back, since the guest may be running the rest.
    with tarfile.open(request / "after.tar", "w") as archive:
        for path, _ in write_times(temporary).items() - before.items():
            archive.add(path, path.relative_to(temporary))
    shutil.rmtree(temporary)
    (request / "ready").write_text(f"{result.returncode}\n")
    (request / "ready").rename(request / "status")


def qemu_command(options: argparse.Namespace, scratch: Path) -> list[str | Path]:
    kernel = kernel_folder(options.pages)
    command: list[str | Path] = [
        *("qemu-system-aarch64", "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none"),
        *("-machine", "virt", "-cpu", options.cpu),
        *("-smp", str(options.processors), "-m", "6G", "-serial", f"file:{scratch / 'console'}"),
        *("-kernel", kernel / "Image", "-initrd", write_initramfs(kernel, scratch / "initramfs")),
        *("-append", KERNEL_OPTIONS),
    ]
    for tag, path in {"system": SYSROOT, "project": ROOT, "exchange": scratch / "exchange"}.items():
        access = ",readonly=on" if path == SYSROOT else ""
        escaped = str(path).replace(",", ",,")
        command += ["-fsdev", f"local,id={tag},path={escaped},security_model=none,multidevs=remap{access}"]
        command += ["-device", f"virtio-9p-device,fsdev={tag},mount_tag={tag}"]
    return command


def attend(qemu: "subprocess.Popen[bytes]", exchange: Path, temporary: Path, seconds: float) -> None:
    """Passes on the guest's output and serves its requests, until it ends or the time is up."""
    deadline = time.monotonic() + seconds
    with open(exchange / "stdout", "x+b") as stdout, open(exchange / "stderr", "x+b") as stderr:
        ended = False
        while not ended:
            time.sleep(0.03)
            ended = qemu.poll() is not None or (exchange / "status").exists() or time.monotonic() > deadline
            for source, destination in ((stdout, sys.stdout), (stderr, sys.stderr)):
                destination.buffer.write(source.read())
                destination.flush()
            for flag in exchange.glob("request-*/asked"):
                if not flag.with_name("status").exists():
                    serve(flag.parent, temporary)


def run(options: argparse.Namespace, scratch: Path) -> int:
    exchange, temporary = scratch / "exchange", scratch / "tmp"
    exchange.mkdir()
    write_job(options.command, exchange, temporary)
    with subprocess.Popen(qemu_command(options, scratch), stdin=subprocess.DEVNULL) as qemu:
        try:
            attend(qemu, exchange, temporary, options.timeout)
        finally:
            qemu.kill()
    if (exchange / "status").exists():
        return int((exchange / "status").read_text())
    console = (scratch / "console").read_text(errors="replace") if (scratch / "console").exists() else ""
    print(f"{console}vm.py: the guest failed, or its time ran out", file=sys.stderr)
    return GUEST_FAILED


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pages", choices=PAGE_SIZES, default="4k", help="the kernel's size of a page")
    parser.add_argument("--cpu", default=CPU, help="QEMU's processor; cortex-a57 has no extension at all")
    parser.add_argument("--processors", type=int, default=2)
    parser.add_argument("--timeout", type=float, default=3600, metavar="SECONDS")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not options.command:
        parser.error("there is no command")
    # An exception ends the guest too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    make_sysroot()
    with tempfile.TemporaryDirectory(prefix="vm-") as scratch:
        return run(options, Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
