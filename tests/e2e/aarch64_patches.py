"""Patched entries and attaching on AArch64, in programs with signed return addresses and guarded pages."""
from unittest import mock

import test_allocators
import test_attach_harm
from attach_support import AttachTest, running
from support import BUILD_ENV, bytes_under, parse_folded

PROTECTION = "-mbranch-protection=standard"
ENTRIES = "signing signing_b page address literal vector zero bit jump".split()
POOL = "|".join(f"{name}:size=1" for name in ENTRIES) + ",entry_free:ptr=1"


class Entries(AttachTest):
    def setUp(self):
        super().setUp()
        # Debian 12's start files have no landing pads, and would keep the library from being guarded.
        flags = f"-shared -fPIC -DLIBRARY -nostartfiles {PROTECTION}"
        self.build("aarch64/entries.c", flags, "libentries.so")
        self.caller = self.build("aarch64/entries.c", "-L. -lentries -Wl,-rpath,$PWD")

    def assert_each_is_recorded(self):
        export = self.memreel("export", "t.reel", "--format=folded", "--at=end", "--heap=signing")
        self.assertEqual(bytes_under(parse_folded(export.stdout), "main", "call_each"), 1000 * len(ENTRIES))
        self.assert_sound()

    def test_each_kind_of_first_instruction(self):
        result = self.record(self.caller, flags=["--allocator", POOL, "--check-unwinder"])
        self.assertEqual(result.stdout, "guarded\n")
        self.assert_each_is_recorded()

    def test_the_same_after_an_attach(self):
        def call_each():
            process.stdin.write(b"\n")
            process.stdin.flush()
            self.assertEqual(process.stdout.readline(), b"guarded\n")

        with running([self.caller, "wait"], self.folder) as process:
            self.assertEqual(process.stdout.readline(), b"guarded\n")
            with self.attached(process.pid, "--allocator", POOL):
                call_each()
            call_each()
        self.assert_each_is_recorded()


class Protected:
    """Runs the tests of another class on programs that are built with branch protection."""

    @classmethod
    def setUpClass(cls):
        compilers = {name: f"{BUILD_ENV[name]} {PROTECTION}" for name in ("CC", "CXX")}
        cls.enterClassContext(mock.patch.dict(BUILD_ENV, compilers))
        super().setUpClass()


class ProtectedPools(Protected, test_allocators.Pools):
    pass


class ProtectedHarm(Protected, test_attach_harm.Harm):
    pass
