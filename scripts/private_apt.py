"""Downloads from the machine's Debian mirrors, with lists of its own, so apt's settings need no change."""
import subprocess
from pathlib import Path


def debian_mirrors() -> list[tuple[str, str]]:
    """The address and the suite of each of Debian's archives that the machine uses."""
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)", "Origin: Debian"]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    if not lines:
        raise SystemExit("apt knows no mirror of Debian. Run `apt-get update`, on Debian.")
    return [(address, suite) for address, suite in map(str.split, sorted(set(lines)))]


class PrivateApt:
    """An apt that keeps all its state in one folder, and for which nothing is installed."""

    def __init__(self, state: Path, sources: list[str], architecture: str) -> None:
        self.archives = state / "archives"
        for folder in (state / "lists/partial", self.archives / "partial"):
            folder.mkdir(parents=True, exist_ok=True)
        (state / "sources.list").write_text("".join(f"{line}\n" for line in sources))
        (state / "status").touch()
        self.settings = [
            f"-oAPT::Architecture={architecture}",
            f"-oAPT::Architectures={architecture}",
            "-oAPT::Sandbox::User=root",
            f"-oDir::Etc::SourceList={state}/sources.list",
            "-oDir::Etc::SourceParts=-",
            f"-oDir::Cache={state}",
            f"-oDir::Cache::pkgcache={state}/pkgcache.bin",
            f"-oDir::Cache::srcpkgcache={state}/srcpkgcache.bin",
            f"-oDir::State={state}",
            f"-oDir::State::status={state}/status",
            "-oDebug::NoLocking=true",
        ]
        self.get("update")

    def get(self, *arguments: str, cwd: Path | None = None) -> None:
        subprocess.run(["apt-get", "-qq", *self.settings, *arguments], cwd=cwd, check=True)

    def cache(self, *arguments: str) -> str:
        command = ["apt-cache", *self.settings, *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
