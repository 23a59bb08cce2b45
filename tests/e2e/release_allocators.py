"""Records real programs that have an allocator inside."""
from support import MEMREEL, MemreelTest, bytes_under, finish, parse_folded, started, wait_until

ARROW = """
import os, pyarrow
buffer = pyarrow.allocate_buffer(30_000_000)
print(pyarrow.default_memory_pool().backend_name, flush=True)
os._exit(0)
"""


class RealAllocators(MemreelTest):
    def conda(self, packages):
        prefix = self.folder / "conda"
        self.shell(f"micromamba create -qy -p '{prefix}' -c conda-forge {packages}")
        return prefix

    def test_pyarrow_with_each_of_its_allocators(self):
        python = self.conda("python=3.12 pyarrow-core") / "bin/python"
        for pool in "jemalloc", "mimalloc", "system":
            with self.subTest(pool):
                result = self.record(python, "-c", ARROW, env={"ARROW_DEFAULT_MEMORY_POOL": pool})
                self.assertEqual(result.stdout, pool + "\n")
                self.assertEqual(bytes_under(self.live_stacks(), "arrow::PoolBuffer::Reserve"), 30_000_000)
                self.assert_sound()

    def test_a_stripped_rust_tool_is_named(self):
        self.assertIn(
            "has jemalloc built in and is stripped", self.record(self.conda("uv") / "bin/uv", "-V").stderr
        )

    def test_the_wrappers_of_redis_as_a_pool(self):
        allocate, reallocate = (
            "|".join(f"z{way}{verb}{end}" for verb in verbs for end in ("", "_usable") for way in ("", "try"))
            for verbs in (["malloc", "calloc"], ["realloc"])
        )
        pool = f"{allocate},zfree|zfree_usable,{reallocate}"
        server = ["redis-server", "--port", "0", "--unixsocket", "socket", "--save", ""]
        with started(
            [MEMREEL, "record", "-o", "t.reel", "--allocator", pool, "--", *server], self.folder
        ) as memreel:
            wait_until((self.folder / "socket").exists, "redis listens")
            self.shell("redis-benchmark -s socket -n 1000 -r 100000000 -d 1000 -t set -q")
            keys = int(self.shell("redis-cli -s socket dbsize").stdout)
            self.shell("redis-cli -s socket shutdown nosave")
            self.assert_status(finish(memreel), 0)
        export = self.memreel("export", "t.reel", "--format=folded", "--at=end", "--heap=zmalloc")
        values = [size for frames, size in parse_folded(export.stdout) if "processMultibulkBuffer" in frames]
        self.assertAlmostEqual(sum(values), 1040 * keys, delta=40 * keys)
