"""All C stress targets with musl and as static programs, every linker, Rust, and a real program."""
import re
import unittest

from check_targets import MODES, read_case
from libc_support import GLIBC_CC, MUSL_CC, STATIC_OPTION, LibcTest, building_with
from support import PROGRAMS, TARGETS, bytes_under

# These use functions or libraries that Debian has only for glibc.
NOT_WITH_MUSL = set(
    """close-all-fds dlopen-deepbind fiber-outlives-creator fiber-outlives-own-frames fibers iconv-unload
    libc-aliases loaded-allocators own-malloc preloaded-jemalloc pvalloc seccomp-spares-recorder""".split()
)
# These expect glibc's behaviour, and fail without memreel too.
NOT_WITH_MUSL |= {"c-entry-points", "dlopen-runpath", "seccomp-allow-list", "stop-the-world"}
NOT_STATIC = {"libc-aliases", "loaded-allocators", "preloaded-jemalloc"}
# Neither has a shared libgcc to compare with.
OWN_MODES = ["native", *(mode for mode in MODES if mode != "check_unwinder")]


def c_targets():
    names = sorted(path.parent.name for path in TARGETS.glob("*/case.json"))
    return [name for name in names if not re.search(r"\$(CLANG|C)XX|-l:", read_case(name)["build"])]


def without_libraries(names):
    return [name for name in names if "-shared" not in read_case(name)["build"]]


class Targets(LibcTest):
    def check_targets(self, compiler, names):
        with building_with(compiler):
            for name in names:
                self.check_target(name, OWN_MODES)

    def test_musl(self):
        self.check_targets(MUSL_CC, sorted(set(c_targets()) - NOT_WITH_MUSL))

    def test_static_glibc(self):
        names = sorted(set(c_targets()) - NOT_STATIC)
        self.check_targets(f"{GLIBC_CC} -static {STATIC_OPTION}", without_libraries(names))

    def test_static_musl(self):
        names = sorted(set(c_targets()) - NOT_STATIC - NOT_WITH_MUSL)
        self.check_targets(f"{MUSL_CC} -static {STATIC_OPTION}", without_libraries(names))


class Toolchains(LibcTest):
    def test_every_linker(self):
        for flags in [
            "-static -fuse-ld=gold",
            "-static -fuse-ld=lld",
            "-static -fuse-ld=mold",
            "-static-pie -fuse-ld=mold",
            "-static-pie -Wl,--gc-sections",
            "-static -flto",
        ]:
            with self.subTest(flags), building_with(f"{GLIBC_CC} {flags} {STATIC_OPTION}"):
                # mold takes libgcc's wrapper of pthread_create, which the trace must say.
                self.check_through_libc(self.build_through_libc(), caveats=int("mold" in flags))

    def test_rust(self):
        flags = f"-g -C target-feature=+crt-static -C link-arg={STATIC_OPTION}"
        self.shell(
            f"rustc {flags} '{PROGRAMS}/holders.rs' -o static && rustc -g '{PROGRAMS}/holders.rs' -o dynamic"
        )
        found = []
        for program in "./dynamic", "./static":
            self.record(program)
            self.assert_sound()
            self.assertEqual(self.info()["caveats"], [])
            found.append(bytes_under(self.live_stacks(), "_start", "holders::main"))
        self.assertGreater(found[0], 0)
        self.assertEqual(found[1], found[0])


if __name__ == "__main__":
    unittest.main()
