"""The source builds with Clang and with the newest GCC, and what they make passes the main tests."""
import os
import shutil
import subprocess
import sysconfig

from support import ROOT, MemreelTest, run

TESTS = ["test_queries", "test_processes", "test_snapshots", "test_attach", "test_view"]


class Compilers(MemreelTest):
    def check(self, cc, cxx, compile_flags="", link_flags=""):
        build = self.folder / "build"
        env = {**os.environ, "CC": str(cc), "CXX": str(cxx), "LDFLAGS": link_flags}
        env |= {"CFLAGS": compile_flags, "CXXFLAGS": compile_flags}
        configure = ["cmake", "--preset", "default", "-B", build, "-DMEMREEL_TESTS=OFF"]
        for command in configure, ["cmake", "--build", build]:
            subprocess.run(command, cwd=ROOT, env=env, check=True)
        env = {**os.environ, "MEMREEL": str(build / "bin/memreel")}
        for command in ["-m", "unittest", *TESTS], ["check_targets.py"]:
            subprocess.run(["/usr/bin/python3", "-B", *command], cwd=ROOT / "tests/e2e", env=env, check=True)

    def test_clang(self):
        self.check("clang-22", "clang++-22")

    def test_the_newest_gcc(self):
        self.assertTrue(shutil.which("micromamba"), "micromamba is needed, to fetch conda-forge's GCC")
        gcc = self.folder / "gcc"
        create = ["micromamba", "create", "-qy", "-p", gcc, "-c", "conda-forge", "gxx_impl_linux-64"]
        self.assert_status(run(create, self.folder), 0)
        # Some tests run memreel as another user, who must be able to load this libstdc++.
        self.folder.chmod(0o755)
        # It brings its own glibc, but the libraries that memreel links need Debian's.
        shutil.rmtree(gcc / "x86_64-conda-linux-gnu/sysroot")
        multiarch = sysconfig.get_config_var("MULTIARCH")
        flags = f"--sysroot=/ -idirafter /usr/include/{multiarch} -B/usr/lib/{multiarch}"
        tools = gcc / "bin/x86_64-conda-linux-gnu"
        self.check(f"{tools}-gcc", f"{tools}-g++", flags, f"-Wl,-rpath-link=/usr/lib/{multiarch}")
