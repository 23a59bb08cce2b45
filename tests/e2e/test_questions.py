"""The filters, the report after a crash, and the gate for process trees."""
import csv
import gzip
import json
import re
import signal

from budget_support import INCLUDE
from support import PROGRAMS, MemreelTest, parse_folded

MIB = 1 << 20


def line_of(comment):
    lines = (PROGRAMS / "questions.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(comment))


class QuestionsTest(MemreelTest):
    def setUp(self):
        super().setUp()
        self.build("questions.c", INCLUDE)

    def json(self, *arguments, **options):
        return json.loads(self.memreel(*arguments, "--json", **options).stdout)


class Filters(QuestionsTest):
    def test_every_command_selects_the_same_blocks(self):
        self.record("./questions")
        narrow = "--thread io --focus decode --min-block-size 4k --min-lifetime 50ms".split()
        ranged = "--since mark:start --until mark:joined --focus make_buffer --max-block-size 5000".split()
        for filters, total, count in [(narrow, 5000, 1), (ranged, 5100, 2)]:
            tree = self.json("tree", "t.reel", "--allocated", *filters)
            self.assertEqual((tree["bytes"], tree["count"]), (total, count))
            report = self.json("report", "t.reel", *filters)
            self.assertEqual(
                (report["peak_bytes"], report["end_bytes"], report["allocations"]), (total, 0, count)
            )
            sizes = self.json("lifetimes", "t.reel", *filters)["sizes"]
            self.assertEqual(sum(size["bytes"] for size in sizes), total)
            export = ["export", "t.reel", *filters, "--format"]
            folded = self.memreel(*export, "folded", "--metric", "allocated-bytes").stdout
            self.assertEqual(sum(size for _, size in parse_folded(folded)), total)
            self.assertEqual(
                max(map(int, re.findall(r"mem_heap_B=(\d+)", self.memreel(*export, "massif").stdout))), total
            )

        for cause, *arguments in [
            ("the nearest are 'io'", "tree", "--thread", "oi"),
            ("swap", "lifetimes", "--min-lifetime", "2s", "--max-lifetime", "1s"),
            ("cannot be limited", "export", "--format", "mtrace", "--focus", "decode"),
        ]:
            self.assertIn(cause, self.memreel(arguments[0], "t.reel", *arguments[1:], status=2).stderr)

    def test_callers_have_their_shares_and_tables_their_threads(self):
        self.record("./questions")
        site = self.json("lifetimes", "t.reel", "--until", "mark:start", "--threshold", "1h")["short_lived"][
            0
        ]
        self.assertEqual(
            [(each["function"], each["count"]) for each in site["by_caller"]],
            [("decode", 225), ("encode", 75)],
        )
        self.assertRegex(
            self.memreel("report", "t.reel", "--until", "mark:start").stdout,
            r"300×  make_buffer \S+ ← decode \(75%\)",
        )

        self.memreel("export", "t.reel", "--format", "tables", "--blocks", "-o", "data")

        def rows(table, **wanted):
            with gzip.open(next((self.folder / "data" / table).iterdir()), "rt", newline="") as file:
                return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]

        for found in rows("threads", thread="io", point="end"), rows("scopes", text="'=cmd", point="end"):
            self.assertEqual(sum(int(row["allocated_bytes"]) for row in found), 11100)
        self.assertEqual(len(rows("blocks", thread="io", scopes="asset: =cmd")), 3)


class Crashes(QuestionsTest):
    def crash(self, mode, *flags):
        self.assertIn(
            self.record("./questions", mode, flags=flags, status=None).returncode,
            # Which one a bad free gets depends on the release of glibc.
            [-signal.SIGABRT, 128 + signal.SIGABRT, 128 + signal.SIGSEGV],
        )
        return self.memreel("report", "t.reel").stdout

    def test_a_double_free_is_told_from_its_allocation_on(self):
        steps = r"double free of a block of 48 B\n +allocated .* ← decode.*\n"
        steps += r" +first freed .*first_release.*\n +freed again .*second_release"
        text = self.crash("double-free", "--free-stacks")
        self.assertRegex(text, steps)
        self.assertNotIn("--free-stacks", text)
        [anomaly] = self.json("report", "t.reel")["anomalies"]
        self.assertIn("first_release", anomaly["block"]["freed"]["stack"])

        history = self.memreel(
            *re.search(r"Next: memreel (who .*)", text)[1].split(), "--heap", "malloc"
        ).stdout
        self.assertEqual(re.findall(r"\b[de][en]code\b", history), ["decode"] + ["encode"] * 99)
        self.assertIn(f"121 blocks at {anomaly['address']}; 100 shown", history)

    def test_the_report_says_what_it_would_need(self):
        self.assertIn("record with --free-stacks", self.crash("double-free"))
        self.assertIn("8 bytes inside a live block of 48 B", self.crash("inner-free"))


class Gate(QuestionsTest):
    def record_tests(self, name, small_cache, leak=0):
        script = "CACHE=$SMALL ./questions lines small; CACHE=$LARGE ./questions lines large; true"
        env = {"SMALL": str(small_cache), "LARGE": str(20 * MIB), "LEAK": str(leak)}
        self.memreel("record", "-o", name, "--", "sh", "-c", script, env=env)

    def test_a_large_test_hides_no_growth_of_a_small_one(self):
        self.record_tests("old.reel", MIB)
        self.record_tests("new.reel", 2 * MIB)
        check = ["check", "new.reel", "--baseline", "old.reel", "--tolerance", "10"]
        self.memreel(*check)
        budgets = self.json(*check, "--each-process", status=1)["budgets"]
        self.assertEqual(
            {each["command"] for each in budgets if not each["passed"]}, {"./questions lines small"}
        )
        for flags in [], ["--markdown"]:
            self.assertRegex(
                self.memreel(*check, "--each-process", *flags, status=1).stdout,
                r"(?s)lines small.*\+1\.00 MiB +`?keep_and_leak",
            )
        self.memreel("check", "new.reel", "--max-leaked", "21M", "--each-process")
        self.assertRegex(
            self.memreel("check", "new.reel", "--max-leaked", "21M", status=1).stdout,
            r"20\.0 MiB +in ./questions lines large .*\n.*keep_and_leak",
        )

        self.assertTrue(self.json("diff", "old.reel", "new.reel")["children_ignored"])
        process = self.json("diff", "old.reel", "new.reel", "--children")["processes"][0]
        self.assertEqual(
            (process["command"], process["old_bytes"], process["new_bytes"]),
            ("./questions lines small", MIB, 2 * MIB),
        )

        self.memreel("check", "new.reel", "--max-rss", "1G")
        [rss] = self.json("check", "new.reel", "--max-rss", "19M", status=1)["budgets"]
        self.assertEqual(rss["processes"][0]["command"], "./questions lines large")

    def test_bytes_are_put_on_their_own_line(self):
        for name, leak in ("old.reel", 0), ("new.reel", 500):
            self.memreel(
                "record", "-o", name, "--", "./questions", "lines", env={"CACHE": "9000", "LEAK": str(leak)}
            )
        leak, cache = line_of("// the leak"), line_of("// the cache")
        for flags, lines in [
            (["--max-leaked=0"], [(cache, 9000), (leak, 500)]),
            (["--baseline=old.reel"], [(leak, 500)]),
        ]:
            sites = self.json("check", "new.reel", *flags, status=1)["budgets"][0]["sites"]
            self.assertEqual([(site["line"], site["value"]) for site in sites], lines)
        self.assertEqual(
            [each["line"] for each in self.json("diff", "old.reel", "new.reel")["functions"]], [leak]
        )
