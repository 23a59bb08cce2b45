"""diff compares by function, so only real changes show."""
from budget_support import GROWTH, INCLUDE, BudgetTest


class Diff(BudgetTest):
    def assert_no_change(self, old, new):
        result = self.json("diff", old, new)
        self.assertGreater(result["old_bytes"], 1 << 20)
        self.assertEqual((result["delta_bytes"], result["functions"]), (0, []))
        self.assertIn("No function changed", self.memreel("diff", old, new).stdout)

    def test_blank_lines_change_nothing(self):
        self.assert_no_change(self.trace("old.reel"), self.trace("new.reel", self.build_moved()))

    def test_nor_do_addresses_without_symbols(self):
        self.build("budget.c", INCLUDE + " -s")
        self.assert_no_change(self.trace("old.reel"), self.trace("new.reel", self.build_moved("-s")))

    def test_growth_and_shrinkage_are_named(self):
        old, new = self.trace("old.reel"), self.trace("new.reel", self.build_moved(), GROWTH)
        for traces, sizes in [((old, new), (0, GROWTH)), ((new, old), (GROWTH, 0))]:
            result = self.json("diff", *traces)
            self.assertEqual(result["delta_bytes"], sizes[1] - sizes[0])
            changes = [(each["name"], each["old_bytes"], each["new_bytes"]) for each in result["functions"]]
            self.assertEqual(changes, [("grow_cache", *sizes)])
        self.assertRegex(self.memreel("diff", old, new).stdout, r"\+15\.3 MiB .* grow_cache moved\.c:\d+")
        self.assertEqual(self.json("diff", old, new, "--metric", "allocations")["delta_count"], 1)
        self.assertEqual(self.json("diff", old, new, "--at", "start")["functions"], [])

    def test_a_heap_may_be_new_but_not_misspelt(self):
        old, new = self.trace("old.reel"), self.trace("new.reel", env={"POOL": "nodes"})
        self.assertEqual(self.json("diff", old, new, "--heap", "nodes")["delta_bytes"], 64)
        self.assertEqual(self.json("diff", new, old, "--heap", "nodes")["delta_bytes"], -64)
        self.assertIn("nodes", self.memreel("diff", old, new, "--heap", "nodez", status=2).stderr)
