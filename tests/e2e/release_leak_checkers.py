"""Lost bytes against LeakSanitizer's and Valgrind's, and clean programs of other runtimes."""
import json
import re

from support import PROGRAMS, ROOT, MemreelTest, run

# Leaks that depend on the locale or the environment would make the three runs differ.
PLAIN = {"LC_ALL": "C", "WITHOUT_MAPPING": "1"}
TEXT = str(ROOT / "LICENSE")
REAL_PROGRAMS = [
    ["sort", TEXT],
    ["tsort", "pairs"],
    ["perl", "-e", "my %h = map { $_ => [1 .. 20] } 1 .. 1000"],
    ["tar", "cf", "out.tar", "pairs"],
    ["sqlite3", ":memory:", "select count(*) from generate_series(1, 1000)"],
]


def number(text):
    return int(text.replace(",", ""))


class LeakCheckers(MemreelTest):
    def by_memreel(self, command):
        self.record(*command, env=PLAIN)
        return json.loads(self.memreel("leaks", "t.reel", "--json").stdout)["lost_bytes"]

    def by_valgrind(self, command):
        # Neither of the others makes libc free its own blocks at exit.
        flags = ["--leak-check=summary", "--run-libc-freeres=no", "--run-cxx-freeres=no"]
        log = self.assert_status(run(["valgrind", *flags, *command], self.folder, PLAIN), 0).stderr
        self.assertIn("HEAP SUMMARY", log)
        return sum(map(number, re.findall(r"(?:definitely|indirectly) lost: ([\d,]+) bytes", log)))

    def by_lsan(self, command):
        # The LeakSanitizer inside AddressSanitizer: preloaded alone, GCC 12's crashes in perl and others.
        library = self.shell("gcc -print-file-name=libasan.so").stdout.strip()
        options = {"LD_PRELOAD": library, "ASAN_OPTIONS": "exitcode=0:log_path=lsan:verbosity=1"}
        self.assert_status(run(command, self.folder, {**PLAIN, **options}), 0)
        (log,) = self.folder.glob("lsan.*")
        text = log.read_text()
        log.unlink()
        self.assertNotIn("fatal error", text)
        return sum(map(number, re.findall(r"SUMMARY: AddressSanitizer: (\d+) byte", text)))

    def agreed_loss(self, command):
        found = [check(command) for check in (self.by_memreel, self.by_lsan, self.by_valgrind)]
        print(f"\n{command[0]}: memreel, LeakSanitizer and Valgrind find {found} bytes lost")
        self.assertEqual(found, [found[0]] * 3)
        return found[0]

    def test_own_programs(self):
        self.assertEqual(self.agreed_loss([self.build("snapshot/roots.c"), "exit"]), 44949)
        self.assertEqual(
            self.agreed_loss([self.build("snapshot/moments.c", f"-I{ROOT}/include"), "marks"]), 1500
        )

    def test_real_programs(self):
        (self.folder / "pairs").write_text("a b\nb c\nc d\n")
        losses = []
        for command in REAL_PROGRAMS:
            with self.subTest(command[0]):
                losses.append(self.agreed_loss(command))
        self.assertGreaterEqual(sum(loss > 0 for loss in losses), 3)

    def test_clean_programs_pass_with_no_suppression(self):
        for source, build in [
            ("openmp.c", "gcc -O2 -g -fopenmp {} -o prog"),
            ("fortran.f90", "gfortran -O2 -g -fopenmp {} -o prog"),
            ("glib.c", "gcc -O2 -g {} -o prog $(pkg-config --cflags --libs gobject-2.0)"),
            ("rust.rs", "rustc -O -g {} -o prog"),
        ]:
            with self.subTest(source):
                self.shell(build.format(PROGRAMS / "snapshot/clean" / source))
                self.record("./prog", env={"OMP_NUM_THREADS": "4"})
                self.assertGreater(
                    json.loads(self.memreel("leaks", "t.reel", "--json").stdout)["reachable_bytes"], 0
                )
                self.memreel("check", "t.reel", "--max-lost", "0")
