"""Tables of many traces form one data set, with the totals of memreel itself."""
import csv
import gzip
import re

from budget_support import GROWTH, BudgetTest
from support import ROOT


class Tables(BudgetTest):
    def export(self, trace, *flags, **options):
        return self.memreel("export", trace, "--format", "tables", "-o", "data", *flags, **options)

    def table(self, name):
        rows = []
        for path in (self.folder / "data" / name).iterdir():
            with gzip.open(path, "rt", newline="") as file:
                rows += csv.DictReader(file)
        return rows

    def test_totals_are_those_of_tree(self):
        self.export(self.trace("t.reel", env={"POOL": "nodes"}), "--blocks", "--at", "@9", "--points", "3")
        totals, info = self.table("totals"), self.info()
        for point, at in [("peak", "peak"), ("end", "end"), ("at", "@9")]:
            tree = self.json("tree", "t.reel", "--at", at)
            rows = [row for row in totals if row["point"] == point]
            sums = [sum(int(row[column]) for row in rows) for column in ["live_bytes", "live_blocks"]]
            self.assertEqual(sums, [tree["bytes"], tree["count"]])
        [trace] = self.table("traces")
        for column in ["peak_bytes", "end_bytes", "allocations"]:
            self.assertEqual(int(trace[column]), info[column])
        blocks = self.table("blocks")
        self.assertEqual(len(blocks), info["allocations"])
        self.assertEqual(sum(int(row["size"]) for row in blocks if not row["end_seconds"]), info["end_bytes"])
        self.assertTrue(
            all(0 <= float(row["begin_seconds"]) <= float(row["end_seconds"] or 1e3) for row in blocks)
        )
        self.assertEqual({row["site_id"] for row in blocks}, {row["site_id"] for row in self.table("sites")})

    def test_ids_agree_between_builds_and_lead_to_stacks(self):
        for trace in [self.trace("old.reel"), self.trace("new.reel", self.build_moved(), GROWTH), "old.reel"]:
            self.export(trace)
        self.assertEqual(len({row["build"] for row in self.table("traces")}), 2)
        self.assertEqual(len(self.table("traces")), 2)
        sites = self.table("sites")
        self.assertEqual(len({(row["trace_id"], row["site_id"]) for row in sites}), len(sites))
        ids = [row["site_id"] for row in sites]
        self.assertEqual([row["function"] for row in sites if ids.count(row["site_id"]) != 2], ["grow_cache"])

        frames = {row["frame_id"]: row for row in self.table("frames")}
        frame, stack = next(row["frame_id"] for row in sites if row["function"] == "forget_node"), []
        while frame:
            stack.append(frames[frame]["function"])
            frame = frames[frame]["caller_id"]
        self.assertEqual(stack[:3] + stack[-1:], ["forget_node", "parse", "main", "_start"])

    def test_text_stays_text(self):
        self.trace("t.reel", env={"POOL": '=1+1,"a"\r\n=2'})
        self.export("t.reel", "--host=@SUM(A1)", "--build=-1")
        self.assertIn('\'=1+1,"a"', [row["heap"].partition("\\")[0] for row in self.table("sites")])
        self.assertEqual(
            [(row["host"], row["build"]) for row in self.table("traces")], [("'@SUM(A1)", "'-1")]
        )

    def test_the_manual_has_every_column(self):
        self.export(self.trace("t.reel"), "--blocks")
        manual = (ROOT / "docs/fleet.md").read_text()
        for name in ["traces", "sites", "frames", "totals", "threads", "scopes", "blocks"]:
            section = manual.partition(f"### {name}\n")[2].partition("\n#")[0]
            columns = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", section, re.M)))
            with gzip.open(next((self.folder / "data" / name).iterdir()), "rt") as file:
                self.assertEqual(["trace_id", *columns], next(csv.reader(file)))

    def test_mistakes_are_refused(self):
        self.trace("t.reel")
        for flags in ["tables", "tables -o t.reel", "tables -o data --points 99999999", "folded --blocks"]:
            self.memreel("export", "t.reel", "--format", *flags.split(), status=2)
        self.memreel("verify", "t.reel")
