"""check holds a recording to its budgets, and names what broke them."""
import os
import re
import shlex

from budget_support import GROWTH, LEAKED, BudgetTest


class Budgets(BudgetTest):
    def test_each_budget_is_exact(self):
        info = self.info(self.trace("t.reel"))
        for flag, value, site in [
            ("--max-peak", info["peak_bytes"], "load_table"),
            ("--max-leaked", LEAKED, "forget_node"),
            ("--max-allocations", info["allocations"], "forget_node"),
        ]:
            self.memreel("check", "t.reel", flag, str(value))
            self.assertIn(
                site, self.memreel("check", "t.reel", flag, str(value - 1), "--top=99", status=1).stdout
            )

    def test_what_the_runtime_keeps_is_no_leak(self):
        self.shell("echo '#include <iostream>\nint main() { std::cout << 1; }' | $CXX -xc++ - -o hello")
        result = self.json("check", self.trace("t.reel", "./hello"), "--max-leaked", "0")
        self.assertGreater(result["runtime_bytes"], 4096)
        self.assertEqual(result["runtime_bytes"], self.info()["end_bytes"])
        self.assertIn("keep on purpose", self.memreel("check", "t.reel", "--max-leaked", "0").stdout)

    def test_growth_over_a_baseline_fails_and_is_named(self):
        old, moved = self.trace("old.reel"), self.build_moved()
        self.memreel("check", self.trace("same.reel", moved), "--baseline", old)
        new = self.trace("new.reel", moved, GROWTH)
        text = self.memreel("check", new, "--baseline", old, "--tolerance", "10%", status=1).stdout
        self.assertRegex(text, r"\+15\.3 MiB +grow_cache at moved\.c:\d+")
        self.assertNotIn("load_table", text)
        self.memreel("check", old, "--baseline", new)

    def test_a_sampled_baseline_is_named(self):
        self.record("./budget", flags=["--sample", "64k"])
        text = self.memreel("check", self.trace("new.reel"), "--baseline", "t.reel", status=None).stdout
        self.assertIn("The baseline is sampled, so its figures are estimates: t.reel", text)

    def test_tolerance_is_exact(self):
        old = self.trace("old.reel", "./budget", 1000 - LEAKED)
        for leaked, status in [(1290, 0), (1291, 1)]:
            new = self.trace("new.reel", "./budget", leaked - LEAKED)
            self.memreel("check", new, "--baseline", old, "--tolerance", "29", status=status)

    def test_a_process_tree_counts_as_one(self):
        for pipe in ["meeting", "parting"]:
            os.mkfifo(self.folder / pipe)
        script = (
            f"export POOL=nodes; MEET=r ./budget {GROWTH} & MEET=w ./budget {GROWTH}; wait; ./budget {GROWTH}"
        )
        self.trace("t.reel", "sh", "-c", script)
        result = self.json("check", "t.reel", "--max-peak", "20M", status=1)
        self.assertAlmostEqual(result["peak_bytes"], 2 * (GROWTH + (1 << 20)), delta=200_000)
        site = result["budgets"][0]["sites"][0]
        self.assertEqual((site["function"], site["value"]), ("grow_cache", 2 * GROWTH))
        pool = self.json("check", "t.reel", "--max-peak", "128", "--heap", "nodes")
        self.assertEqual((pool["peak_bytes"], pool["leaked_bytes"], pool["allocations"]), (128, 192, 3))
        self.memreel("check", "t.reel", "--max-peak", "1M", "--no-children")

    def test_an_incomplete_trace_cannot_pass(self):
        self.trace("whole.reel")
        self.trace("t.reel", "sh", "-c", "./budget; true")
        self.memreel("check", "t.reel", "--max-peak", "1G")
        child = max(self.traces()[1:], key=lambda trace: self.info(trace)["peak_bytes"])
        child.write_bytes(child.read_bytes()[: child.stat().st_size // 2])
        for arguments in [(child, "--max-peak=1G"), ("t.reel", "--max-peak=1G")]:
            self.assertIn("incomplete", self.memreel("check", *arguments, status=2).stdout)
        result = self.json("check", "whole.reel", "--baseline", child, status=None)
        self.assertEqual((result["passed"], result["complete"]), (False, False))

    def test_mistakes_do_not_pass(self):
        self.trace("t.reel")
        for flags in ["", "--max-peak 1G --tolerance 5", "--max-peak lots", "--max-peak 1G --heap maloc"]:
            self.memreel("check", "t.reel", *flags.split(), status=2)

    def test_names_stay_text_in_markdown(self):
        name = "`a`|team\n#[x]``<b\x1b[2J"
        self.shell(shlex.join(["objcopy", "--strip-debug", f"--redefine-sym=forget_node={name}", "budget"]))
        text = self.memreel(
            "check", self.trace("<i>@all.reel"), "--max-leaked=0", "--markdown", status=1
        ).stdout
        self.assertIn("| leaked | 300 B | 0 B | **over by 300 B** |", text)
        self.assertIn("|team", text)
        self.assertNotRegex(re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", text), r"[`<@\[\x1b]")
