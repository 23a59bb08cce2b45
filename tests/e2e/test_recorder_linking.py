"""How the recorder fits in among the other libraries of a program."""
import platform
import re
import signal

from support import MEMREEL, MemreelTest, bytes_under, shell_status

LIBRARIES = [MEMREEL.parents[1] / f"lib/memreel/libmemreel-{name}.so" for name in ("recorder", "mono")]
LOADER, PROTECTIONS = {
    "x86_64": ("/lib64/ld-linux-x86-64.so.2", "x86 feature: IBT, SHSTK"),
    "aarch64": ("/lib/ld-linux-aarch64.so.1", "AArch64 feature: BTI, PAC"),
}[platform.machine()]
# Each C library has only some of these.
WEAK_IMPORTS = {"_r_debug", "__libc_stack_end", "_dl_debug_addr"}


class RecorderLinking(MemreelTest):
    def test_imports_only_what_libc_of_glibc_2_17_has(self):
        for library in LIBRARIES:
            imports = self.shell(f"nm -D --undefined-only --format=just-symbols '{library}'").stdout.split()
            imports = set(imports) - WEAK_IMPORTS
            self.assertGreater(len(imports), 3)
            for symbol in imports:
                with self.subTest(symbol):
                    # What has moved into libc from libdl and libpthread has a newer version there.
                    version = re.fullmatch(r"\w+@GLIBC_2\.(\d+)(\.\d+)?", symbol)
                    self.assertTrue(version and int(version[1]) <= 17)

    def test_lets_the_program_keep_its_protection_of_branches(self):
        for library in LIBRARIES:
            self.assertIn(PROTECTIONS, self.shell(f"readelf -n '{library}'").stdout)

    def test_glibcs_own_checks_still_work(self):
        checked = ["env", "LD_PRELOAD=libc_malloc_debug.so.0", "MALLOC_CHECK_=3", self.build("overflow.c")]
        self.record(*checked, "0")
        self.assertEqual(bytes_under(self.live_stacks(self.traces()[-1]), "main"), 500)
        self.assert_sound()
        self.assertEqual(shell_status(self.record(*checked, "1", status=None)), 128 + signal.SIGABRT)

    def test_a_library_that_wraps_free_causes_no_second_free(self):
        source = "void __libc_free(void*); void free(void* block) { __libc_free(block); }"
        self.shell(f"echo '{source}' | $CC -shared -fPIC -x c - -o wrapper.so")
        self.record("env", "LD_PRELOAD=./wrapper.so", self.build("overflow.c"), "0")
        self.assertEqual(bytes_under(self.live_stacks(self.traces()[-1]), "main"), 500)
        self.assert_sound()

    def test_the_loader_may_be_the_command(self):
        self.shell('$CC -shared -fPIC "$TARGETS/dlopen-deepbind/plugin.c" -o plugin.so')
        self.shell('$CC "$TARGETS/dlopen-deepbind/main.c" -o prog')
        self.record(LOADER, "./prog")
        self.assertEqual(bytes_under(self.live_stacks(), "main", "by_plugin", "plugin_allocate"), 2002)
        self.assert_sound()
