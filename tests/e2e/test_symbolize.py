"""A trace of a stripped program gets its names later, from the right binary only."""
import re

from support import MemreelTest, bytes_under, file_size_limit

SIZE = 123456


class Symbolize(MemreelTest):
    def setUp(self):
        super().setUp()
        self.shell("mkdir shipped kept other")
        self.build("hold.c", output="kept/hold")
        self.shell("strip kept/hold -o shipped/hold")
        self.record("shipped/hold", str(SIZE))
        self.trace = self.folder / "t.reel"
        self.assertEqual(self.named_bytes(), 0)

    def named_bytes(self):
        return bytes_under(self.live_stacks(), "main", "hold_block")

    def check_names(self, *flags):
        before = self.info()
        self.memreel("symbolize", "t.reel", *flags)
        self.shell("rm -r shipped kept")
        self.assertEqual(self.named_bytes(), SIZE)
        for key in ["events", "peak_bytes", "end_bytes", "command"]:
            self.assertEqual(self.info()[key], before[key], key)
        self.assert_sound()

    def test_frame_without_a_symbol_is_module_and_offset(self):
        [frames] = [frames for frames, size in self.live_stacks() if size == SIZE]
        own = [frame for frame in frames if frame.startswith("hold")]
        self.assertRegex(own[-1], r"^hold\+0x[0-9a-f]+$")
        self.assertRegex(
            self.shell(f"addr2line -f -e kept/hold {own[-1].split('+')[1]}").stdout, "^hold_block\n"
        )

    def test_symbols_folder(self):
        self.check_names("--symbols", "other", "--symbols", "kept")

    def test_symbols_folder_laid_out_by_build_id(self):
        [(head, tail)] = re.findall(r"Build ID: (..)(\w+)", self.shell("readelf -n kept/hold").stdout)
        self.shell(f"mkdir -p other/.build-id/{head}")
        self.shell(f"objcopy --only-keep-debug kept/hold other/.build-id/{head}/{tail}.debug")
        self.check_names("--symbols", "other")

    def test_remap(self):
        folder = self.folder.resolve()
        self.check_names("--remap", f"{folder}/shipped={folder}/kept")

    def test_names_survive_a_run_that_finds_no_binary(self):
        self.check_names("--symbols", "kept")
        self.assertIn("Found nothing new", self.memreel("symbolize", "t.reel").stdout)
        self.assertEqual(self.named_bytes(), SIZE)

    def test_wrong_build_id_is_refused(self):
        self.build("hold.c", "-O0", output="other/hold")
        before, folder = self.trace.read_bytes(), self.folder.resolve()
        for flags in [["--symbols", "other"], ["--remap", f"{folder}/shipped={folder}/other"]]:
            with self.subTest(flags[0]):
                result = self.memreel("symbolize", "t.reel", *flags, status=2)
                self.assertRegex(result.stderr, "(?i)build.id")
                self.assertEqual(self.trace.read_bytes(), before)

    def test_failed_write_keeps_the_trace(self):
        before, limit = self.trace.read_bytes(), file_size_limit(self.trace.stat().st_size // 2)
        result = self.memreel("symbolize", "t.reel", "--symbols", "kept", status=2, preexec_fn=limit)
        self.assertIn("File too large", result.stderr)
        self.assertEqual(self.trace.read_bytes(), before)
