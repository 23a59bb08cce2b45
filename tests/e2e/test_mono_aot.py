"""AOT profiles, against Mono's own profiler module, aprofutil and the AOT compiler."""
import re
import socket

from mono_support import AOT_PROFILER_ENV, SOURCES, MonoTest
from support import run, started, wait_until

MCS = "/usr/lib/mono/4.5/mcs.exe"


class AotProfileTest(MonoTest):
    def export(self, output, *options, trace="t.reel", status=0):
        return self.memreel("export", trace, "--format", "aotprofile", "-o", output, *options, status=status)

    def aprofutil(self, *arguments):
        return self.assert_status(
            run(["aprofutil", *arguments], self.folder, {"LC_ALL": "C.UTF-8"}), 0
        ).stdout

    def methods_added(self, profile):
        result = self.shell(f"mono --aot=profile={profile},profile-only,outfile=out.so {MCS}")
        return int(re.search(r"Added (\d+) methods from profile\.", result.stdout)[1])

    def test_mcs_as_monos_own_module_sees_it(self):
        # The launcher script runs mono as a further image.
        preload = self.build("mono/keep_files_open.c", "-shared -fPIC")
        env = ["env", f"LD_PRELOAD={preload}", "MONO_OPTIONS=--profile=aot:output=mono.aotprofile"]
        self.record(*env, "mcs", "-out:Game.exe", SOURCES / "Game.cs", SOURCES / "Native.cs")
        (trace,) = [trace for trace in self.traces() if "managed" in self.info(trace)["heaps"]]
        self.export("own.aotprofile", trace=trace)
        self.assert_whole_stacks(trace)

        methods = self.methods("own.aotprofile")
        self.assertGreater(len(methods), 4000)
        self.assertEqual(sorted(methods), sorted(self.methods("mono.aotprofile")))
        added = self.methods_added("own.aotprofile")
        self.assertGreater(added, 2000)
        self.assertEqual(added, self.methods_added("mono.aotprofile"))

        for flags in [
            [],
            ["--filter-type=Dictionary", "--skip-method=ctor", "--skip-count=3", "--take-count=40"],
        ]:
            own = self.memreel("aot", "show", "own.aotprofile", "-adtms", *flags).stdout
            self.assertEqual(own, self.aprofutil("-as", *flags, "own.aotprofile"))

    def test_up_to_a_mark_and_merged_again(self):
        self.compile("Game")
        self.record("mono", "Game.exe", status=7)
        self.export("menu.aotprofile", "--at", "mark:menu shown")
        self.export("all.aotprofile")
        menu, everything = self.methods("menu.aotprofile"), self.methods("all.aotprofile")
        self.assertEqual(menu, everything[: len(menu)])
        self.assertIn(("Game", "void Game.Game:OnSound ()"), menu)
        self.assertIn(("Game", "void Game.Game:Play (int)"), everything[len(menu) :])

        self.memreel(
            "aot", "filter", "all.aotprofile", "-o", "rest.aotprofile", "--skip-count", str(len(menu))
        )
        self.memreel(
            "aot", "merge", "menu.aotprofile", "rest.aotprofile", "all.aotprofile", "-o", "merged.aotprofile"
        )
        self.assertEqual(self.methods("merged.aotprofile"), list(dict.fromkeys(everything)))
        self.assertIn("Game:Play", self.aprofutil("-m", "merged.aotprofile"))

    def test_trace_without_managed_code(self):
        self.record("true")
        self.assertIn("has no managed code", self.export("none.aotprofile", status=2).stderr)
        self.assertFalse((self.folder / "none.aotprofile").exists())

    def test_fetch_from_a_process(self):
        self.compile("Waiting")
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            port = str(unused.getsockname()[1])
            self.assertIn("cannot reach", self.memreel("aot", "show", "--port", port, status=2).stderr)
        with started(
            ["mono", f"--profile=aot:port={port}", "Waiting.exe"], self.folder, AOT_PROFILER_ENV
        ) as mono:
            wait_until((self.folder / "ready").exists, "the program is ready")
            shown = self.memreel("aot", "show", "--port", port, "--methods", "-o", "fetched.aotprofile")
            mono.kill()
        self.assertIn("\tvoid Waiting.Waiting:Main ()\n", shown.stdout)
        self.assertEqual(shown.stdout, self.aprofutil("-m", "fetched.aotprofile"))
