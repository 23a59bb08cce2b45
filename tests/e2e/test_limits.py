"""Input past a limit of docs/limits.md is refused with its cause, under a cap on memory and time."""
import os
import resource
import struct

import memtrace_format as mt
from support import MemreelTest

MEMORY_MIB = 1024
PROCESSOR_SECONDS = 20
HUGE = 1 << 40


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))
    # AddressSanitizer reserves terabytes, so it watches its resident memory by itself.
    if not os.environ.get("MEMREEL_SANITIZE"):
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MIB << 20, MEMORY_MIB << 20))


class Limits(MemreelTest):
    def assert_refused(self, cause, *arguments, status=2):
        env = {"ASAN_OPTIONS": f"abort_on_error=1:hard_rss_limit_mb={MEMORY_MIB}:quarantine_size_mb=16"}
        self.assertRegex(self.memreel(*arguments, status=status, env=env, preexec_fn=capped).stderr, cause)

    def endless(self, start):
        """A sparse file of 64 GiB."""
        with open(self.folder / "endless", "wb") as file:
            file.write(start)
            file.truncate(64 << 30)
        return "endless"

    def test_options(self):
        self.record("true")
        self.assert_refused("at most 32 axes", "tree", "t.reel", "--by", ",".join(["heap"] * 33))
        self.assert_refused(
            "at most 10000", "export", "t.reel", "--format=tables", "-o", "x", "--points=10001"
        )
        self.assert_refused("below 16EiB", "check", "t.reel", "--max-peak", "16EiB")
        self.assert_refused("--sample", "record", "--sample", "2TiB", "--", "true")
        self.assert_refused("1e999999999s", "tree", "t.reel", "--at", "1e999999999s")

    def test_suppressions(self):
        self.record("true")
        self.assert_refused("over 1 MiB", "report", "t.reel", "--suppressions", self.endless(b"leak:"))

    def test_aot_profile(self):
        self.assert_refused("larger than 256 MiB", "aot", "show", self.endless(b"AOTPROFILE"))

    def test_trace(self):
        self.record("true")
        header = (self.folder / "t.reel").read_bytes()[:16]
        self.assert_refused("version 3", "info", self.endless(header[:8] + struct.pack("<ii", 3, ~3)))
        self.assert_refused(
            "damaged", "info", self.endless(header + struct.pack("<IIQ", 3, 1 << 30, 1 << 35)), status=0
        )

    def test_memtrace_stream(self):
        def refused(cause, *numbers):
            start = bytes(mt.Stream().bytes) + b"".join(map(mt.number, numbers))
            self.assert_refused(cause, "import", self.endless(start), "-o", "t.reel", status=0)
            self.assertFalse(self.info()["complete"])

        known_stack, new_stack, new_string = 0, 1, 2
        refused("passes the limit of 1048576", mt.MARK, 0, 9, known_stack, new_string, HUGE)
        refused("passes the limit of 65536", mt.MARK, 0, 9, new_stack, HUGE)
