"""Mixed stacks and the managed heap, against answers that follow from the programs' sources."""
import sys

from mono_support import MonoTest
from support import MEMREEL, bytes_under, matching, started
from test_view import Client

THREADS = 4
ENEMIES = THREADS * 5000
BULLETS = 3 * ENEMIES


class GameTest(MonoTest):
    def setUp(self):
        super().setUp()
        self.compile("Game")

    def assert_native_leaks(self, *outer_frames):
        self.assert_whole_stacks()
        stacks = self.stacks("malloc", "mark:score")
        texture = ["start_thread", "Game:Play", "Game:LoadTexture", "Native:Leak", "native_leak"]
        self.assertEqual(bytes_under(stacks, *texture), THREADS * 11111)
        sound = [*outer_frames, "Game:Main", "native_call_back", "Game:OnSound", "native_leak"]
        self.assertEqual(bytes_under(stacks, *sound), 22222)

    def assert_live_objects(self):
        for mark, bullets in [("minor", BULLETS), ("level", BULLETS), ("score", BULLETS // 100)]:
            classes = self.classes("--at", f"mark:{mark}")
            self.assertEqual(classes["Enemy"], (ENEMIES, 32 * ENEMIES), mark)
            self.assertEqual(classes["Bullet"], (bullets, 24 * bullets), mark)
            self.assertEqual(classes["Pinned"], (THREADS, 24 * THREADS), mark)
            self.assertEqual(classes["Tile[]"], (THREADS, 80032 * THREADS), mark)
            # Each collection promotes the few sparks that are in use just then.
            self.assertLess(classes.get("Spark", (0, 0))[0], 1000 if mark == "minor" else 1, mark)
        self.assertEqual(self.info()["caveats"], [])
        self.assert_sound()

    def test_threads(self):
        result = self.record("mono", "Game.exe", status=7)
        self.assertEqual(result.stdout, "options: none\n")
        self.assert_native_leaks("__libc_start_main")
        self.assert_live_objects()

        # A move is no allocation, and keeps the object's stack and birth.
        for metric in ["blocks", "allocations"]:
            ((frames, count),) = matching(
                self.stacks("managed", "mark:score", metric), "Game:Play", "Game:Spawn"
            )
            self.assertEqual(count, ENEMIES)
            self.assertIn("Game:Spawn", frames[-1])
        self.assertNotIn("Bullet", self.classes("--at", "mark:score", "--since", "mark:level"))

        modules = self.query("tree", "t.reel", "--heap", "managed", "--by", "module", "--at", "mark:score")
        self.assertEqual(modules["children"][0]["name"], "Game.exe")

    def test_other_ways_to_collect_and_to_stop_threads(self):
        for env in [
            {"MONO_GC_PARAMS": "nursery-size=256k", "MONO_THREADS_SUSPEND": "preemptive"},
            {"MONO_GC_PARAMS": "nursery-size=1m,minor=split,major=marksweep"},
            {"MONO_GC_PARAMS": "nursery-size=1m,major=marksweep-conc-par"},
        ]:
            with self.subTest(env):
                self.record("mono", "Game.exe", status=7, env=env)
                self.assert_live_objects()

    def test_the_users_options_stay(self):
        result = self.record("mono", "-O=all", "Game.exe", status=7, env={"MONO_ENV_OPTIONS": "--debug"})
        self.assertEqual(result.stdout, "options: --debug\n")
        self.assert_native_leaks()

    def test_embedding_host(self):
        host = self.build("mono/host.c", "$(pkg-config --cflags --libs mono-2)")
        self.record(host, status=7)
        self.assert_native_leaks("main", "host_run_scripts", "mono_jit_exec")
        self.assert_live_objects()

        self.record(host, "without the call", status=7)
        self.assertIn('mono_profiler_load("memreel")', "".join(self.info()["caveats"]))
        unrecorded = self.shell("./host || echo $?")
        self.assertEqual((unrecorded.stdout, unrecorded.stderr), ("options: none\n7\n", ""))

    def test_host_that_keeps_mono_private(self):
        self.compile("Minimal")
        (self.folder / "Minimal.exe").replace(self.folder / "Game.exe")
        self.build("mono/host.c", "-shared -fPIC $(pkg-config --cflags --libs mono-2)", "libhost.so")
        self.record(
            sys.executable, "-c", "import ctypes; exit(ctypes.CDLL('./libhost.so').main(1, 0))", status=7
        )
        stacks = self.stacks("malloc", "end")
        self.assertEqual(bytes_under(stacks, "host_run_scripts", "Minimal:Main", "native_leak"), 33333)
        self.assertEqual(self.classes("--at", "end")["Enemy"], (3, 48))

    def test_turned_off(self):
        self.record("mono", "Game.exe", flags=["--no-mono"], status=7)
        self.assertNotIn("managed", self.info()["heaps"])
        self.assertIn("--no-mono", "".join(self.info()["caveats"]))
        self.assertEqual(bytes_under(self.stacks("malloc", "end"), "native_leak"), THREADS * 11111 + 22222)

    def test_collector_that_cannot_report_deaths(self):
        self.record("mono-boehm", "Game.exe", status=7)
        self.assertIn("cannot report deaths", " ".join(self.memreel("report", "t.reel").stdout.split()))
        self.assertEqual(self.classes("--at", "mark:score")["Enemy"][0], ENEMIES)
        self.assert_sound()


class ReloadTest(MonoTest):
    def test_unloaded_code_and_objects(self):
        self.compile("Reload")
        self.record("mono", "Reload.exe")
        for round in [1, 2]:
            self.assertEqual(self.classes("--at", f"mark:loaded:{round}")["Script"][0], 1000)
            self.assertNotIn("Script", self.classes("--at", f"mark:unloaded:{round}"))
        stacks = self.stacks("malloc", "end")
        for number in range(20):
            self.assertEqual(bytes_under(stacks, f"generated{number}_", "native_leak"), 70000 + number)
        self.assertEqual(self.info()["caveats"], [])
        self.assert_sound()


class TimelineTest(MonoTest):
    def test_the_viewer_shows_collections(self):
        self.compile("Reload")
        self.record("mono", "Reload.exe")
        with started([MEMREEL, "view", "--no-browser", "t.reel"], self.folder) as process:
            collections = Client(process).get("timeline", columns=512)["collections"]
            process.terminate()
        full = [shown for shown in collections if shown["name"].startswith("Collection of generation 1")]
        self.assertGreaterEqual(len(full), 20)
