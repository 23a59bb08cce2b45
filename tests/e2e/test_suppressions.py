"""Suppression files mean what they mean to LeakSanitizer."""
from budget_support import INCLUDE, LEAKED, BudgetTest
from support import PROGRAMS, run

RULES = "leak:forget_node\nleak:no_such_function\n"


class Suppressions(BudgetTest):
    def setUp(self):
        super().setUp()
        self.trace("t.reel")

    def check(self, rules, *flags, **options):
        (self.folder / "rules").write_bytes(rules.encode())
        return self.json("check", "t.reel", "--max-leaked=1M", "--suppressions=rules", *flags, **options)

    def test_patterns_agree_with_leak_sanitizer(self):
        self.shell(f"$CC -fsanitize=leak {INCLUDE} '{PROGRAMS}/budget.c' -o sanitized")
        options = "suppressions=rules:use_globals=0:use_stacks=0:use_registers=0:fast_unwind_on_malloc=0"
        for pattern, leaked in {
            "forget_node": 10,
            "get_na": 290,
            "^get_na": LEAKED,
            "^forget_*e$": 0,
            "forget$": LEAKED,
            "^parse$": 0,
            "budget.c": 0,
            "libc.so": 0,
            "forget_n.de": LEAKED,
            " forget_node": LEAKED,
            "forget_node # a comment": LEAKED,
            "FORGET_NODE": LEAKED,
        }.items():
            with self.subTest(pattern):
                self.assertEqual(self.check(f"leak:{pattern}\n")["leaked_bytes"], leaked)
                found = run(["./sanitized"], self.folder, {"LSAN_OPTIONS": options}).stderr
                sizes = [size for size in (10, 290) if f"leak of {size} byte(s)" in found]
                self.assertEqual(sum(sizes), leaked, found)

    def test_files_as_people_save_them(self):
        for rules in [
            RULES,
            RULES.rstrip(),
            RULES.replace("\n", "\r\n"),
            RULES.replace("\n", "\r"),
            RULES.replace("leak:", "Leak:"),
            "\ufeff" + RULES,
            "# known\r\n\r\n \t\r\n  " + RULES.replace("\n", " \t\r\n\r\n"),
        ]:
            result = self.check(rules)
            self.assertEqual(
                (result["leaked_bytes"], result["unused_suppressions"]), (10, ["no_such_function"])
            )

    def test_only_leaks_are_suppressed(self):
        self.assertEqual(self.check("leak:main")["peak_bytes"], self.info()["peak_bytes"])

    def test_report_takes_them_and_both_list_unused_rules(self):
        (self.folder / "rules").write_text(RULES)
        for command in [["report"], ["check", "--max-leaked=10"]]:
            text = self.memreel(*command, "t.reel", "--suppressions=rules").stdout
            self.assertIn("Suppressed 290 B in 1 block: leak:forget_node (rules:1)", text)
            self.assertIn("Unused suppression: leak:no_such_function (rules:2)", text)
        report = self.json("report", "t.reel", "--suppressions=rules", "--top=99")
        self.assertEqual(report["end_bytes"], self.info()["end_bytes"])
        self.assertEqual(report["at_end"]["bytes"], report["end_bytes"] - 290)
        self.assertNotIn("forget_node", [site["function"] for site in report["at_end"]["sites"]])

    def test_bad_files_are_refused(self):
        (self.folder / "race").write_text("\nrace:main\n")
        (self.folder / "wide").write_text(RULES, "utf-16")
        for path, cause in [
            ("race", "race:2"),
            ("wide", "UTF-8"),
            ("none", "cannot read"),
            (".", "cannot read"),
        ]:
            result = self.memreel("check", "t.reel", "--max-leaked=1M", "--suppressions", path, status=2)
            self.assertIn(cause, result.stderr)
