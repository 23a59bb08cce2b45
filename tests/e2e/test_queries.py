"""The JSON and the refusals of tree, events, who, map and lifetimes."""
import json

from support import ROOT, MemreelTest

POOL = "pool\x1b[31m"


class Queries(MemreelTest):
    def setUp(self):
        super().setUp()
        program = self.build("owners.c", f"-I{ROOT / 'include'}")
        self.slot = int(self.record(program, flags=["--free-stacks"]).stdout, 16)

    def ask(self, command, *arguments):
        return json.loads(self.memreel(command, "t.reel", *arguments, "--json").stdout)

    def test_tree_selects_by_time(self):
        def functions(*arguments):
            tree = self.ask("tree", "--heap", POOL, "--by", "function", *arguments)
            return {child["name"]: child["bytes"] for child in tree["children"]}

        self.assertEqual(functions(), {"first_owner": 100})
        self.assertEqual(functions("--at", "mark:a"), {})
        self.assertEqual(functions("--since", "mark:b", "--at", "end"), {"main": 80})
        self.assertEqual(functions("--until", "mark:b", "--at", "end"), {})
        self.assertEqual(functions("--allocated", "--since", "mark:b"), {"main": 80, "second_owner": 40})

    def test_events_go_both_ways(self):
        forward = self.ask("events", "--at", "mark:b", "--count", "4")["events"]
        self.assertEqual([event["kind"] for event in forward], ["free", "allocate", "reallocate", "mark"])
        self.assertIn("first_owner", forward[0]["allocated"]["stack"])
        backward = self.ask("events", "--at", "mark:c", "--count", "4", "--backward")["events"]
        self.assertEqual(backward, forward[::-1])

    def test_who_lists_every_owner(self):
        core, first, second = self.ask("who", f"{self.slot + 39:X}")["blocks"]
        self.assertEqual((core["heap"], core["size"], core["freed"]), ("malloc", 4096, None))
        self.assertEqual((first["heap"], first["address"], first["size"]), (POOL, hex(self.slot), 100))
        self.assertIn("first_owner", first["allocated"]["stack"])
        self.assertIn("give_back", first["freed"]["stack"])
        self.assertEqual(second["freed"]["cause"], "reallocate")
        self.assertEqual(self.ask("who", hex(self.slot + 40))["blocks"], [core, first])
        self.assertEqual(self.ask("who", hex(self.slot), "--limit", "1"), {"blocks": [core], "more": True})

    def test_map_measures_core_and_reservations(self):
        (core,) = self.ask("map", "--heap", POOL, "--at", "mark:b")["ranges"]
        self.assertEqual((core["size"], core["live_bytes"], core["largest_gap"]), (4096, 100, 2972))
        mappings = self.ask("map", "--heap", "mmap", "--at", "mark:d")["ranges"]
        self.assertEqual([part["committed_bytes"] for part in mappings if part["name"] == "space"], [2500])

    def test_lifetimes_counts_what_was_copied(self):
        lifetimes = self.ask("lifetimes", "--heap", POOL, "--threshold", "1h")
        self.assertEqual(
            {site["function"] for site in lifetimes["short_lived"]}, {"first_owner", "second_owner"}
        )
        self.assertEqual([chain["copied_bytes"] for chain in lifetimes["realloc_chains"]], [40])

    def test_names_cannot_act_on_a_terminal(self):
        for command, *arguments in (
            ["tree", "--at", "mark:b", "--min-percent", "0"],
            ["events", "--at", "mark:a"],
            ["who", hex(self.slot)],
            ["map", "--at", "mark:b"],
            ["lifetimes"],
        ):
            self.assertIn(r"pool\x1b[31m", self.memreel(command, "t.reel", *arguments).stdout, command)

    def test_bad_arguments_are_refused(self):
        for cause, command, *arguments in (
            ("'malloc'", "map", "--heap", "maloc"),
            ("swap", "tree", "--since", "mark:c", "--until", "mark:a"),
            ("not a percentage", "tree", "--min-percent", "some"),
            ("not an address", "who", "0xg"),
            ("not an address", "who", "1" * 17),
            ("at least 1", "who", "10", "--size", "0"),
            ("not a length of time", "lifetimes", "--threshold", "peak"),
        ):
            result = self.memreel(command, "t.reel", *arguments, status=2)
            self.assertIn(cause, result.stderr)
            self.assertEqual(result.stdout, "")
