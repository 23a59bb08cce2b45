"""What differs in the memory of an AArch64 machine: page sizes, wide addresses, and tags in pointers."""
import json
import os

from support import ROOT, MemreelTest, bytes_under, parse_folded

PAGE = os.sysconf("SC_PAGESIZE")
ADDRESS_MASK = (1 << 56) - 1


class MemoryTest(MemreelTest):
    def query(self, command, *options):
        return json.loads(self.memreel(command, "t.reel", *options, "--json").stdout)


class Pages(MemoryTest):
    def test_resident_memory_is_counted_in_the_kernels_pages(self):
        self.record(self.build("aarch64/pages.c"), env={"MALLOC_MMAP_THRESHOLD_": "1000000"})
        info = self.info()
        self.assertEqual((info["processor"], info["page_size"]), ("AArch64", PAGE))
        answer = self.query("rss", "--at", "end")
        self.assertLess(answer["unexplained_bytes"], answer["resident_bytes"] // 20)
        site = answer["pinning"][0]
        self.assertEqual((site["stack"][-1], site["live_bytes"]), ("pin_pages", 4000))
        # A block may lie across two pages.
        self.assertIn(site["pinned_bytes"] + 4000, [100 * PAGE, 200 * PAGE])
        [mappings] = [part for part in answer["parts"] if "own mappings" in part["name"]]
        self.assertEqual(mappings["bytes"], 10 * PAGE)
        mapped = self.memreel("export", "t.reel", "--format", "folded", "--heap", "mmap", "--at", "end")
        self.assertEqual(bytes_under(parse_folded(mapped.stdout), "map_pages"), 20 * PAGE)


class PointersTest(MemoryTest):
    def check_pointers(self, flags):
        """Returns the pointer that the program has printed."""
        program = self.build("aarch64/pointers.c", f"-I{ROOT}/include {flags}")
        result = self.record(program, flags=["--check-unwinder"])
        self.assert_unwinders_agree(result.stderr, at_least=2000)
        self.assert_sound()
        stacks = self.live_stacks()
        expected = {"churn": 0, "hold_list": 3000, "lose": 777, "on_heap_stack": 333}
        self.assertEqual({name: bytes_under(stacks, name) for name in expected}, expected)

        lost = {group["stack"][-1]: group["bytes"] for group in self.query("leaks")["groups"]}
        self.assertEqual(lost, {"lose": 777})
        roots = {root["name"].partition(":")[0]: root["bytes"] for root in self.query("holders")["children"]}
        self.assertEqual([size for name, size in roots.items() if "g_list" in name], [3000], roots)
        self.assertEqual([size for name, size in roots.items() if "t_aligned" in name], [2222], roots)

        # A user has the pointer from a debugger, with its tag.
        pointer = result.stdout.strip()
        [block] = self.query("who", pointer, "--last", "1")["blocks"]
        self.assertEqual((int(block["address"], 16), block["size"]), (int(pointer, 16) & ADDRESS_MASK, 1000))
        self.assertIn("g_list", self.memreel("holders", "t.reel", "--address", pointer).stdout)
        self.assertEqual(self.query("tree", "--at", "end", "--address", pointer)["bytes"], 1000)
        return int(pointer, 16)


class Pointers(PointersTest):
    def test_wide_addresses_with_tags(self):
        self.build("aarch64/tagging_malloc.c", "-shared -fPIC", "libtagging.so")
        pointer = self.check_pointers("-L. -ltagging -Wl,-rpath,$PWD")
        self.assertGreaterEqual(pointer >> 56, 0x80)
        # Of the guest's kernels, the one with the smallest pages has no wider addresses.
        self.assertEqual((pointer & ADDRESS_MASK).bit_length(), 48 if PAGE == 4096 else 52)
