"""`leaks` and `holders` on C, C++ and Rust programs whose heaps are known."""
import json

from support import PROGRAMS, ROOT, MemreelTest

CXX_SOURCES = f"-std=c++17 -I'{ROOT}/include' '{PROGRAMS}/holders.cpp' '{PROGRAMS}/holders_engine.cpp'"

# Fills each new block, so that no pointer from its earlier use makes one holder share with another.
NO_STALE_WORDS = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=255"}

# The blocks of holders.cpp, as libstdc++ lays them out.
PAYLOAD = 16 + 24 + 1000
JOBS = 100 * (48 + PAYLOAD)
SESSIONS = 200 * (16 + 48 + 16 + PAYLOAD)
INDEX = 56 + 10 * 40


def child(holder, *names):
    """Descends through the children whose name, up to its colon, is the given one."""
    for name in names:
        found = [each for each in holder["children"] if each["name"].split(": ")[0] == name]
        assert len(found) == 1, f"{name} among {[each['name'] for each in holder['children']]}"
        holder = found[0]
    return holder


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


class HoldersTest(MemreelTest):
    def record_built(self, build, *arguments):
        self.shell(f"{build} -o app")
        return self.record("./app", *arguments, env=NO_STALE_WORDS).stdout.strip()

    def ask(self, command, *flags):
        return json.loads(self.memreel(command, "t.reel", "--json", *flags).stdout)

    def leaks_by_function(self, *functions, flags=()):
        """The kind, type, count and bytes of each group, by which of the functions is on its stack."""
        leaks = self.ask("leaks", *flags)
        self.assertEqual(sum(group["bytes"] for group in leaks["groups"]), leaks["lost_bytes"])
        found = {}
        for group in leaks["groups"]:
            [name] = [name for name in functions if any(name in frame for frame in group["stack"])]
            kind, named, count, size = found.get(name, (group["kind"], group["type"], 0, 0))
            self.assertEqual((kind, named), (group["kind"], group["type"]))
            found[name] = (kind, named, count + group["count"], size + group["bytes"])
        return found

    def assert_holds(self, holder, type_name, objects, size):
        self.assertEqual((holder["type"], holder["objects"], holder["bytes"]), (type_name, objects, size))


class Cxx(HoldersTest):
    def check_names(self):
        self.assertEqual(
            self.leaks_by_function("lose_job", "open_session", "lose_index"),
            {
                "open_session": ("cycle", "Session", 200, SESSIONS),
                "lose_job": ("lost", "Job", 100, JOBS),
                "lose_index": ("lost", "Index", 1, INDEX),
            },
        )
        top = self.ask("holders")
        self.assertEqual(top["bytes"], self.ask("leaks")["reachable_bytes"])
        server = child(top, "g_server")
        self.assertEqual(child(server, "cache")["type"], "std::unordered_map<int, shared_ptr<Payload>>")
        self.assert_holds(child(server, "cache", "Payload"), "Payload", 600, 600 * PAYLOAD)
        self.assert_holds(child(server, "cache", "Payload", "data"), "std::vector<char>", 0, 600_000)
        self.assert_holds(child(server, "by_name", "Item"), "Item", 100, 20_000)
        self.assertEqual(child(server, "by_name", "keys")["count"], 100)
        self.assert_holds(child(server, "names", "name"), "std::string", 0, 30_000)
        self.assert_holds(child(server, "spare"), "std::forward_list<Item*>", 100, 21_600)
        self.assert_holds(child(server, "backlog", "Item"), "Item", 100, 20_000)
        self.assert_holds(child(server, "shapes", "Mesh", "vertices"), "float[]", 100, 200_000)
        self.assert_holds(child(server, "shapes", "Mesh", "name"), "std::string", 0, 30_000)
        self.assert_holds(child(server, "config.slots"), "Item", 3, 600)
        self.assert_holds(child(server, "config.title"), "std::string", 0, 100)
        self.assert_holds(child(server, "choice"), "Item", 1, 200)
        self.assert_holds(child(server, "shared by pinned, recent"), "Item", 100, 21_600)
        self.assert_holds(child(server, "tree"), "Folder", 127, 127 * 24 + 63 * 16)
        self.assert_holds(child(server, "engine", "samples"), "std::vector<double>", 0, 16_000)
        self.assert_holds(child(top, "shared by g_first, g_second"), "Item", 1, 200)
        self.assertEqual(child(top, "t_scratch")["bytes"], 20_024)

    def test_gcc(self):
        self.record_built(f"g++ -g {CXX_SOURCES}")
        self.check_names()

    def test_clang_optimised(self):
        self.record_built(f"clang++ -O2 -g {CXX_SOURCES}")
        self.check_names()

    def test_gcc_optimised_with_every_question(self):
        address = self.record_built(f"g++ -O2 -g {CXX_SOURCES}")
        self.check_names()
        text = "\n".join(words(self.memreel("holders", "t.reel").stdout))
        self.assertRegex(
            text, r"200 cycles Session → on_close → Session made in open_session \(holders.cpp:\d+\)"
        )
        self.assertRegex(text, r"100 blocks Job made in lose_job")
        self.assertIn("cache std::unordered_map<int, shared_ptr<Payload>>, 600 × Payload", text)

        path = self.ask("holders", "--address", address)["path"]
        self.assertEqual([step["name"].split(": ")[0] for step in path[:3]], ["g_server", "Server", "cache"])
        self.assertEqual([step["name"] for step in path[-2:]], ["Payload", "data: std::vector<char>"])
        self.assertEqual(int(path[-1]["address"], 16), int(address, 16) - 5)
        lost = self.ask("leaks")["groups"][0]
        self.assertEqual(self.ask("holders", "--address", lost["address"])["leak"], lost)
        self.assertIn(
            "no block was at 0x10", self.memreel("holders", "t.reel", "--address", "0x10", status=2).stderr
        )

        self.assertEqual(child(self.ask("holders", "--depth", "1"), "g_server")["children"], [])
        self.assertEqual(self.ask("holders", "--focus", "^vertices$")["bytes"], 200_000)
        self.assertEqual(self.ask("holders", "--focus", "start_engine")["bytes"], 16_024)

        (self.folder / "rules").write_text("leak:open_session\nleak:nothing\n")
        leaks = self.ask("leaks", "--suppressions", "rules")
        self.assertEqual((leaks["lost_bytes"], leaks["suppressed_bytes"]), (JOBS + INDEX, SESSIONS))
        self.assertEqual(leaks["unused_suppressions"], ["nothing"])

        self.assertEqual(self.ask("check", "--max-lost", "1M")["lost_bytes"], JOBS + SESSIONS + INDEX)
        self.assertIn("open_session", self.memreel("check", "t.reel", "--max-lost", "0", status=1).stdout)
        self.memreel("check", "t.reel", "--max-lost", str(JOBS + INDEX), "--suppressions", "rules")
        self.assertEqual(self.ask("report")["lost_bytes"], JOBS + SESSIONS + INDEX)
        self.assertEqual([snapshot["trigger"] for snapshot in self.info()["snapshots"]], ["exit"])
        tree = self.ask("tree", "--by", "function,reachability,type")
        self.assertEqual(child(tree, "parse()", "cycle", "Payload")["count"], 200)
        tree = self.ask("tree", "--by", "holder")
        self.assertEqual(child(tree, "g_server", "cache", "Payload")["bytes"], 600 * PAYLOAD)

        (self.folder / "t.reel").rename(self.folder / "small.reel")
        self.record("./app", "50", env=NO_STALE_WORDS)
        for flags in (["--since", "warm"], ["--baseline", "small.reel"]):
            grown = self.ask("holders", *flags)
            self.assertEqual(child(grown, "g_server", "cache", "Payload")["delta_bytes"], 50 * PAYLOAD)
            self.assertEqual(child(grown, "g_server", "shapes")["delta_bytes"], 0)
            text = self.memreel("holders", "t.reel", *flags).stdout
            self.assertIn("g_server → cache", text)
            self.assertNotIn("shapes", text)

    def test_containers_on_a_stack_are_known_by_the_code_that_filled_them(self):
        self.record_built(f"g++ -std=c++17 -O2 -g -I'{ROOT}/include' '{PROGRAMS}/holders_locals.cpp'")
        top = self.ask("holders", "--at", "full")
        [stack] = [root for root in top["children"] if root["kind"] == "stack"]
        # The stack may also point to the latest text itself.
        self.assertIn(child(stack, "std::unordered_map<int, Document>", "text")["bytes"], (49_500, 50_000))
        self.assert_holds(
            child(stack, "std::map<int, unique_ptr<Document>>", "Document"), "Document", 100, 3200
        )
        self.assertEqual(child(top, "g_callbacks", "std::function<void()>", "buffer")["bytes"], 30_000)
        self.assertEqual(self.leaks_by_function("lose_family")["lose_family"][:2], ("lost", "Handle"))

    def test_without_debug_information(self):
        self.record_built(f"g++ -O2 {CXX_SOURCES}")
        leaks = self.leaks_by_function("lose_job", "open_session", "lose_index")
        self.assertEqual(leaks["open_session"], ("cycle", "Session", 200, SESSIONS))
        self.assertEqual(leaks["lose_job"], ("lost", None, 100, JOBS))
        result = self.memreel("holders", "t.reel")
        self.assertIn("app has no debug information", result.stderr)
        for name in ("g_server", "600 × Payload", "100 × Mesh", "made in parse"):
            self.assertIn(name, result.stdout)


class C(HoldersTest):
    def test_with_debug_information(self):
        for compiler in ("gcc", "gcc -O2 -gdwarf-4", "clang -O2 -fno-builtin", "gcc -O2 -gsplit-dwarf"):
            with self.subTest(compiler):
                address = self.record_built(
                    f"{compiler} -g -fno-optimize-sibling-calls '{PROGRAMS}/holders.c'"
                )
                self.assertEqual(
                    self.leaks_by_function("lose_list", "lose_ring"),
                    {"lose_list": ("lost", "node", 1, 240), "lose_ring": ("cycle", "ring", 3, 288)},
                )
                top = self.ask("holders")
                self.assert_holds(child(top, "g_queue", "head, tail"), "node", 1000, 124_000)
                self.assert_holds(child(top, "g_queue", "head, tail", "text"), "char[]", 1000, 100_000)
                self.assert_holds(child(top, "g_forest", "trees"), "branch", 5 * 63, 5 * 63 * 24)
                self.assert_holds(child(top, "g_tasks", "next", "log"), "char[]", 50, 15_000)
                self.assert_holds(child(top, "g_opaque"), "settings", 1, 72)
                self.assert_holds(child(top, "g_either", "settings"), "settings", 1, 72)
                [history] = [root for root in top["children"] if "history" in root["name"]]
                self.assert_holds(history, "char[]", 1, 7000)
                path = self.ask("holders", "--address", address)["path"]
                self.assertEqual(
                    [(step["name"], step["skipped"]) for step in path],
                    [("g_queue", 0), ("head: node", 0), ("next: node", 399), ("text: char[]", 0)],
                )

    def test_a_program_that_has_been_rebuilt_is_not_trusted(self):
        self.record_built(f"gcc -g '{PROGRAMS}/holders.c'")
        self.shell(f"mkdir kept && mv app kept && gcc -O1 -g '{PROGRAMS}/holders.c' -o app")
        top = self.ask("holders")
        self.assertEqual(child(top, "g_queue")["bytes"], 124_000)
        self.assertIsNone(child(top, "g_queue")["type"])
        self.assertIn("named by symbols and sites", " ".join(top["caveats"]))
        self.assertEqual(child(self.ask("holders", "--symbols", "kept"), "g_forest")["type"], "Forest")

    def test_says_why_there_is_no_snapshot(self):
        self.shell(f"gcc '{PROGRAMS}/holders.c' -o app")
        for flags, cure in (
            (["--sample", "4k"], "without --sample"),
            (["--snapshot", "none"], "--snapshot exit"),
        ):
            self.record("./app", flags=flags)
            for command in ("leaks", "holders"):
                self.assertIn(cure, self.memreel(command, "t.reel", status=2).stderr)
            self.assertIn(cure, self.memreel("check", "t.reel", "--max-lost", "1M", status=2).stderr)

    def test_the_budget_covers_a_process_tree(self):
        self.shell(f"gcc '{PROGRAMS}/holders.c' -o app")
        self.record("sh", "-c", "./app; ./app; exec ./app", env=NO_STALE_WORDS)
        self.assertEqual(self.ask("check", "--max-lost", "1M")["lost_bytes"], 3 * (240 + 288))


class Rust(HoldersTest):
    def test_with_debug_information(self):
        for flags in ("", "-O"):
            with self.subTest(flags):
                self.record_built(f"rustc -g {flags} '{PROGRAMS}/holders.rs'")
                leaks = self.leaks_by_function("lose_payload", "lose_peers")
                self.assertEqual(leaks["lose_payload"], ("lost", "holders::Payload", 30, 30 * 1024))
                self.assertEqual(leaks["lose_peers"], ("cycle", "holders::Peer", 30, 60 * 556))
                server = child(self.ask("holders"), "holders::SERVER")
                self.assertEqual(child(server, "cache")["type"], "HashMap<u32, Arc<holders::Payload>>")
                self.assert_holds(child(server, "cache", "holders::Payload", "data"), "Vec<u8>", 0, 600_000)
                self.assertEqual(child(server, "names", "String")["bytes"], 30_000)
                self.assert_holds(
                    child(server, "sorted", "holders::Payload"), "holders::Payload", 100, 102_400
                )
                self.assertEqual(child(server, "formula")["objects"], 127)

    def test_without_debug_information(self):
        self.record_built(f"rustc -O '{PROGRAMS}/holders.rs'")
        self.assertEqual(
            self.leaks_by_function("lose_payload", "lose_peers")["lose_peers"][0::2], ("cycle", 30)
        )
        self.assertGreater(child(self.ask("holders"), "holders::SERVER")["bytes"], 700_000)
