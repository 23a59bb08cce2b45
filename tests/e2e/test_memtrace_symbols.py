"""`symbolize` on traces of MemTrace's clients."""
import re
import struct

import memtrace_format as mt
from memtrace_support import MemTraceTest
from support import PROGRAMS


class LinuxClients(MemTraceTest):
    EXPECTED = {"main;load_level()": 5}

    def trace_of(self, flags=""):
        self.shell("mkdir -p out")
        program = self.build("memtrace_client.cpp", flags, "out/game")
        anchor, *stack = (int(word, 16) for word in self.shell(str(program)).stdout.split())
        self.imported(mt.Stream(anchor=anchor).event(mt.ALLOCATE, 0, 16, 5, stack=stack).end())

    def test_the_anchor_places_the_executable(self):
        for flags in ("-pie -fPIE", "-no-pie", "-flto -flto-partition=max"):
            self.trace_of(flags)
            self.assertIn("--executable", self.memreel("symbolize", "t.reel").stdout)
            self.memreel("symbolize", "t.reel", "--executable", "out/game")
            self.assertEqual(self.stacks(), self.EXPECTED, flags)

    def test_the_executable_is_found_in_a_folder_also_after_an_export(self):
        self.trace_of()
        self.imported(self.exported().data)
        self.shell("cd out; cp /bin/true .; objcopy --only-keep-debug game game.debug; strip game")
        self.memreel("symbolize", "t.reel", "--symbols", "out")
        self.assertEqual(self.stacks(), self.EXPECTED)

    def test_an_executable_that_does_not_fit_is_refused(self):
        self.trace_of()
        self.build("memtrace_client.cpp", "-no-pie", "other")
        self.shell("strip out/game")
        for file, message in (("other", "not the build"), ("out/game", "stripped"), ("none", "no such file")):
            self.assertIn(message, self.memreel("symbolize", "t.reel", "--executable", file, status=2).stderr)


class WindowsClients(MemTraceTest):
    BASE = 0x7FF6_1234_0000
    EXPECTED = {"start;game::load_level(int);game::grab": 11}

    def link(self, folder, flags="-O1"):
        self.shell(
            f"""mkdir -p {folder}
            clang++ --target=x86_64-pc-windows-msvc {flags} -g -gcodeview \
                -c {PROGRAMS}/windows_game.cpp -o game.obj
            lld-link /debug /entry:start /subsystem:console /nodefaultlib '/pdbaltpath:D:\\build\\Game.pdb' \
                /out:{folder}/game.exe /pdb:{folder}/game.pdb game.obj"""
        )

    def setUp(self):
        super().setUp()
        self.link("out/bin")
        code = self.shell("llvm-objdump -d out/bin/game.exe").stdout
        returns = [int(address, 16) - 0x1_4000_0000 for address in re.findall(r"\tcall.*\n *(\w+):", code)]
        stack = [self.BASE + address for address in returns]
        image = (self.folder / "out/bin/game.exe").read_bytes()
        (size,) = struct.unpack_from("<I", image, image.index(b"PE\0\0") + 80)
        # The first block comes before the client lists the module.
        stream = mt.Stream("Windows").event(mt.ALLOCATE, 0, 16, 1, stack=stack)
        stream.modules(("C:\\Games\\BIN\\Game.EXE", self.BASE, size)).stacks = dict.fromkeys(
            range(len(stream.stacks))
        )
        self.imported(stream.event(mt.ALLOCATE, 0, 32, 10, stack=stack).end())

    def symbolize(self, *flags, **options):
        return self.memreel("symbolize", "t.reel", *flags, **options)

    def test_a_folder_gives_functions_inlined_calls_and_lines(self):
        self.symbolize("--symbols", "out/bin")
        self.assertEqual(self.stacks(), self.EXPECTED)
        lines = (PROGRAMS / "windows_game.cpp").read_text().split("\n")
        places = {name: (file, line) for file, line, name in self.exported().symbols.values()}
        self.assertEqual(
            places["game::load_level(int)"], (f"{PROGRAMS}/windows_game.cpp", lines.index("    grab();") + 1)
        )

    def test_remapping_ignores_case_and_the_kind_of_slash(self):
        self.shell("mkdir pdbs; mv out/bin/game.pdb pdbs")
        self.symbolize("--remap", "c:/games=out", "--remap", "d:\\BUILD\\=pdbs")
        self.assertEqual(self.stacks(), self.EXPECTED)

    def test_a_symbol_store(self):
        guid = re.search(
            r"GUID: \{(.*)\}", self.shell("llvm-pdbutil dump --summary out/bin/game.pdb").stdout
        )[1]
        store = f"store/Game.pdb/{guid.replace('-', '')}1"
        self.shell(f"mkdir -p {store}; mv out/bin/game.pdb {store}")
        self.symbolize("--symbols", "store", "--symbols", "out/bin")
        self.assertEqual(self.stacks(), self.EXPECTED)

    def test_what_is_missing_or_wrong_is_said_and_names_nothing(self):
        before = self.stacks()
        self.assertIn("not found", self.symbolize().stdout)
        self.assertIn(
            "need llvm-symbolizer", self.symbolize("--symbols", "out/bin", env={"PATH": "/none"}).stdout
        )
        self.shell("rm out/bin/game.pdb")
        self.assertIn("Game.pdb was not found", self.symbolize("--symbols", "out/bin").stdout)
        self.link("other", "-O0")
        result = self.symbolize("--symbols", "out/bin", "--symbols", "other", status=2)
        self.assertIn("another build", result.stderr)
        self.assertEqual(self.stacks(), before)
