"""Programs that are dynamically linked with musl."""
import re

from libc_support import GLIBC_CC, LIBRARIES, MUSL_CC, MUSL_LOADER, LibcTest, building_with
from support import PROGRAMS, ROOT, bytes_under, finish, started

# The types that pass between the recorder and libc or the program.
TYPES = """
    sizeof(off_t) sizeof(pid_t) sizeof(pthread_t) sizeof(clockid_t) sizeof(sigset_t) sizeof(siginfo_t)
    sizeof(struct~timespec) sizeof(struct~sigaction) offsetof(struct~sigaction,sa_handler)
    offsetof(struct~sigaction,sa_mask) offsetof(struct~sigaction,sa_flags) offsetof(ucontext_t,uc_mcontext)
    offsetof(struct~link_map,l_addr) offsetof(struct~link_map,l_name) offsetof(struct~link_map,l_ld)
    offsetof(struct~link_map,l_next) offsetof(struct~link_map,l_prev) offsetof(struct~r_debug,r_map)
    offsetof(struct~r_debug,r_state) offsetof(struct~r_debug,r_ldbase) offsetof(struct~dl_phdr_info,dlpi_addr)
    offsetof(struct~dl_phdr_info,dlpi_phdr) offsetof(struct~dl_phdr_info,dlpi_phnum)
    offsetof(struct~dl_phdr_info,dlpi_adds) sizeof(pthread_attr_t)>=56
""".split()
HEADERS = "dlfcn errno fcntl link pthread sched signal stddef stdio sys/auxv sys/mman sys/prctl time unistd"


class Musl(LibcTest):
    def setUp(self):
        super().setUp()
        self.enterContext(building_with(MUSL_CC))

    def test_has_all_that_the_libraries_import(self):
        def names(option, file):
            listing = self.shell(f"nm -D {option} --without-symbol-versions '{file}'").stdout
            return set(re.findall(r" [^w] (\w+)$", listing, re.M))

        for name in "recorder", "mono":
            imports = names("--undefined-only", LIBRARIES / f"libmemreel-{name}.so")
            self.assertGreater(len(imports), 3)
            self.assertEqual(imports - names("--defined-only", MUSL_LOADER), set())

    def test_agrees_with_glibc_on_types_and_constants(self):
        code = "".join(path.read_text() for path in (ROOT / "src/recorder").rglob("*.?pp"))
        prefixes = "AT|CLOCK|CLONE|MADV|MAP|MCL|MREMAP|PR|PROT|REG|RTLD|SA|SIG"
        constants = sorted(set(re.findall(rf"\b(?:(?:{prefixes})_\w+|SIG[A-Z]+|E(?!LF)[A-Z0-9]+)\b", code)))
        show = 'printf("{0} %ld\\n", (long)({0}));\n'.format
        source = "".join(f"#include <{header}.h>\n" for header in HEADERS.split()) + "int main(void) {\n"
        source += "".join(f"#ifdef {name}\n{show(name)}#endif\n" for name in constants)
        source += "".join(show(each.replace("~", " ")) for each in TYPES)
        (self.folder / "abi.c").write_text(source + "}")
        glibc, musl = (
            dict(line.rsplit(" ", 1) for line in self.shell(f"{cc} abi.c && ./a.out").stdout.splitlines())
            for cc in (GLIBC_CC, MUSL_CC)
        )
        self.assertGreater(len(glibc.keys() & musl.keys()), len(TYPES) + 50)
        self.assertEqual({name for name in glibc.keys() & musl.keys() if glibc[name] != musl[name]}, set())

    def test_stacks_run_through_libc(self):
        program = self.build_through_libc()
        self.check_through_libc(program)
        self.check_through_libc(MUSL_LOADER, program)
        self.assertNotIn("glibc", "".join(self.memreel(each, "t.reel").stdout for each in ("rss", "waste")))

    def test_sampling_counts_calloc_once(self):
        loop = "for (int i = 0; i < 100000; ++i) calloc(1, 100);"
        self.shell(f"echo 'int main(void) {{ {loop} }}' | $CC -w -include stdlib.h -x c - -o zeroes")
        self.record("./zeroes", flags=["--sample", "1000", "--sample-seed", "1"])
        self.assertAlmostEqual(bytes_under(self.live_stacks(), "main"), 10**7, delta=10**6)

    def test_roots(self):
        self.check_roots()

    def test_a_plugins_thread_storage_and_keys_are_roots(self):
        self.build("plugin_storage.c", "-DPLUGIN -shared -fPIC", "plugin.so")
        self.record(self.build("plugin_storage.c"))
        self.assertEqual(bytes_under(self.live_stacks(), "hold"), 6000)
        self.assertEqual(self.lost(), {"lose": 500})

    def test_operators_of_cxx(self):
        source = f"-x c++ -fno-exceptions '{PROGRAMS}/operators.cpp' -x none"
        self.shell(f"$CC -DRUNTIME -shared -fPIC {source} -o runtime.so && $CC {source} ./runtime.so -o prog")
        self.record("./prog")
        self.assertEqual(bytes_under(self.live_stacks(), "_start", "main", "make_widget"), 123)
        self.assert_sound()

    def test_children_of_the_other_library(self):
        launcher, child = self.build("launcher.c", output="musl"), self.build("hold.c", output="musl_hold")
        with building_with(GLIBC_CC):
            self.check_children(launcher, self.build("hold.c"))
            self.check_children(self.build("launcher.c"), child)
        # Only the recorder sees the status of a grandchild.
        self.record("sh", "-c", f"{child} 1 5; true")
        self.assertEqual(self.info(self.traces()[-1])["ending"], "exited with status 5")

    def test_an_attach_is_refused_with_the_cause(self):
        source = 'int main(void) { puts(""); fflush(stdout); getchar(); }'
        self.shell(f"echo '{source}' | $CC -w -include stdio.h -x c - -o waits")
        with started(["./waits"], self.folder) as program:
            program.stdout.readline()
            self.assertIn("it uses musl", self.memreel("record", "-p", str(program.pid), status=2).stderr)
            self.assertEqual(finish(program).returncode, 0)

    def test_some_stress_targets(self):
        for name in "dlopen-then-chdir", "signal-altstack", "small-stacks":
            self.check_target(name, ["plain"])
