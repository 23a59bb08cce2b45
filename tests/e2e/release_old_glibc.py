"""Records programs that bring their own glibc, from the oldest that memreel supports to a recent one."""
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from attach_support import AttachTest
from check_targets import Target
from support import BUILD_ENV, bytes_under, run

VERSIONS = ["2.17", "2.28", "2.39"]

# Those in C that lean on the loader, on threads or on libc's own frames.
TARGET_NAMES = """
    cfa-in-rbx daemon deep-recursion die-segv dlopen-deepbind dlopen-runpath dlopen-same-address
    dlopen-then-chdir exec-empty-env fiber-outlives-creator fibers fork-threads libc-aliases many-threads
    no-unwind-info non-pie realigned-frames realloc-race signal-altstack small-stacks thread-destructors
    timer-signals wrong-cfi
""".split()

sysroots = {}


def setUpModule():
    if not shutil.which("micromamba"):
        raise RuntimeError("micromamba is needed, to fetch conda-forge's sysroot_linux-64")
    folder = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory(prefix="memreel-glibc-")))
    for version in VERSIONS:
        create = ["micromamba", "create", "-qy", "-p", folder / version, "-c", "conda-forge"]
        result = run([*create, f"sysroot_linux-64={version}"], folder)
        if result.returncode != 0:
            raise RuntimeError(f"could not fetch glibc {version}: {result.stderr}")
        sysroots[version] = folder / version / "x86_64-conda-linux-gnu/sysroot"


def building_for(version, libraries="-pthread -Wl,--no-as-needed -ldl"):
    """Makes $CC build programs that run with that glibc's loader and libraries."""
    root = sysroots[version]
    flags = f"--sysroot={root} -B{root}/usr/lib64 -L{root}/usr/lib64 -L{root}/lib64"
    loader = f"-Wl,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath={root}/lib64"
    return mock.patch.dict(
        BUILD_ENV, CC=f"{BUILD_ENV['CC'].replace('-pthread', '')} {flags} {loader} {libraries}"
    )


class OldGlibc(AttachTest):
    def test_attach(self):
        for version in VERSIONS:
            with self.subTest(version), building_for(version):
                (self.programs / "obedient").unlink(missing_ok=True)
                with self.obedient() as program:
                    for _ in range(2):
                        with self.attached(program.pid):
                            program.do("hold 1000", "each", "thread", "spawn")
                        stacks = self.live_stacks()
                        self.assertEqual(bytes_under(stacks, "hold_block"), 1000 + 500 + 4444)
                        self.assertEqual(bytes_under(stacks, "use_each_function"), 2800)
                        self.assertNotIn("could not be hooked", self.said)
                        self.assert_sound()
                        self.assertTrue(program.ask("intact"))

    def test_a_program_with_nothing_but_libc(self):
        source = "int puts(); char* gnu_get_libc_version(); int main() { puts(gnu_get_libc_version()); }"
        for version in VERSIONS:
            with self.subTest(version), building_for(version, libraries=""):
                self.shell(f"echo '{source}' | $CC -x c - -o version")
                self.assertEqual(self.record("./version").stdout, f"{version}\n")
                self.record(self.build("overflow.c"), "0")
                self.assertEqual(bytes_under(self.live_stacks(), "_start", "main", "keeps"), 500)
                self.assert_sound()

    def test_a_library_in_the_gap_between_the_loaders_segments_keeps_its_names(self):
        for version in VERSIONS:
            with self.subTest(version), building_for(version):
                self.shell('$CC -shared -fPIC "$TARGETS/dlopen-deepbind/plugin.c" -o plugin.so')
                # Together they are large enough to fill every gap.
                plugins = [
                    shutil.copy(self.folder / "plugin.so", self.folder / f"{i}.so") for i in range(200)
                ]
                self.record(self.build("many_plugins.c"), *plugins)
                self.assertEqual(bytes_under(self.live_stacks(), "main", "plugin_allocate"), 2000)

    def test_targets(self):
        for version in VERSIONS:
            for name in TARGET_NAMES:
                with self.subTest(glibc=version, target=name), building_for(version):
                    result = Target(name, ["native", "plain"]).run(unittest.TestResult())
                    self.assertEqual([text for _, text in result.errors + result.failures], [])

    def test_children_of_pidfd_spawn_are_followed(self):
        with building_for("2.39"):
            self.record(self.build("pidfd_child.c"))
        self.assertEqual(bytes_under(self.live_stacks(), "child_keeps"), 1200)
