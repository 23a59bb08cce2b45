"""Stacks through modules that have no .eh_frame, and through those whose files are gone."""
import os
import platform

from support import MEMREEL, PROGRAMS, MemreelTest, matching, run

NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables"
SOURCE = PROGRAMS / "bare_frames.c"
MAIN = "echo 'void load_level(int); int main() { load_level(2); }' > main.c"
WHOLE = ["main", "load_level", "load_level", "new_buffer"]


class WithoutEhFrame(MemreelTest):
    def stack_after(self, script):
        self.shell(f"{MAIN}; {script}")
        self.record("./prog", flags=["--check-unwinder"])
        ((frames, _),) = matching(self.live_stacks(), "new_buffer")
        return frames

    def test_debug_frame(self):
        split = "objcopy --only-keep-debug prog prog.dbg; objcopy -g --add-gnu-debuglink=prog.dbg prog"
        for script in (
            f"$CC {NO_TABLES} main.c {SOURCE} -o prog",
            f"$CC {NO_TABLES} -gz -no-pie main.c {SOURCE} -o prog; {split}",
            f"clang -g -O1 {NO_TABLES} -shared -fPIC {SOURCE} -o lib.so; $CC main.c ./lib.so -o prog",
        ):
            with self.subTest(script):
                frames = self.stack_after(script)
                self.assertEqual((frames[0], frames[-4:]), ("_start", WHOLE))

    def test_frame_pointers(self):
        frames = self.stack_after(f"$CC {NO_TABLES} -g0 -fno-omit-frame-pointer main.c {SOURCE} -o prog")
        self.assertEqual((frames[0], frames[-4:]), ("_start", WHOLE))

    def test_a_callers_frame_pointer_is_not_taken_for_its_own(self):
        frames = self.stack_after(
            f"$CC {NO_TABLES} -g0 -c {SOURCE} -o bare.o; "
            "$CC -O0 -fno-omit-frame-pointer main.c bare.o -o prog"
        )
        # new_buffer is left by its epilogue. Following the register from there would skip to main's caller.
        # On AArch64 a function that makes calls has a frame record all the same.
        if platform.machine() == "aarch64":
            self.assertEqual(frames[-4:], WHOLE)
        else:
            self.assertEqual(frames, ["[no unwind info]", "load_level", "new_buffer"])


class LibrariesThatAreGone(MemreelTest):
    def test_their_frames_have_names(self):
        self.shell(f"$CC -shared -fPIC -Wl,--build-id=none {SOURCE} -o library.so")
        program = self.build("unpacks_library.c")
        # Without capabilities, root cannot open a deleted file through /proc/PID/map_files either.
        as_user = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
        for arguments, module in ([self.folder / "a.so"], "a.so"), (["./b.so"], "b.so"), ([], "memfd:codec"):
            with self.subTest(module):
                command = [*as_user, MEMREEL, "record", "-o", "t.reel", "--", program, *arguments]
                self.assert_status(run(command, self.folder), 0)
                ((frames, _),) = matching(self.live_stacks(), "new_buffer")
                self.assertEqual(frames[-3:], ["main", "load_level", "new_buffer"])
                self.assertIn(module, self.memreel("tree", "t.reel", "--by", "module", "--at", "end").stdout)
