"""memreel sql: the manual's recipes, the formats, and the kinds of trace."""
import csv
import json
import re
import signal

from budget_support import INCLUDE
from support import MEMREEL, ROOT, MemreelTest, finish, started


class Sql(MemreelTest):
    def sql(self, query, *flags):
        return json.loads(self.memreel("sql", "t.reel", "-", "--json", *flags, stdin=query).stdout)

    def row(self, query, *flags):
        [row] = self.sql(query, *flags)
        return list(row.values())

    def test_the_manuals_recipes_give_answers(self):
        self.record(MEMREEL.parents[1] / "examples/game", flags=["--free-stacks"])
        manual = (ROOT / "docs/sql.md").read_text()
        answers = [self.sql(recipe) for recipe in re.findall(r"^```sql\n(.*?)^```", manual, re.M | re.S)]
        self.assertEqual([bool(rows) for rows in answers], [True] * 10)
        info = self.info()
        self.assertEqual(answers[0][0]["site"], "load_asset")
        self.assertIn("load_asset", answers[1][0]["path"])
        self.assertEqual(answers[2][-1], {"number": 4, "live_bytes": info["end_bytes"]})
        self.assertEqual(answers[3][0]["site"], "load_asset")
        self.assertEqual(sum(row["allocations"] for row in answers[4]), info["allocations"])
        self.assertIn(0, [row["distance"] for row in answers[7]])
        self.assertEqual(self.row("SELECT sum(size) FROM blocks('peak')"), [info["peak_bytes"]])

        schema = json.loads(self.memreel("sql", "t.reel", "--json").stdout)
        for table in {column["table"] for column in schema}:
            columns = [column["column"] for column in schema if column["table"] == table and column["type"]]
            self.assertEqual(list(self.sql(f"SELECT * FROM {table} LIMIT 1")[0]), columns)
            listed = re.search(rf"^\| `{table}` \|.*?\|(.*)\|", manual, re.M)[1]
            self.assertLessEqual(set(re.findall(r"`(\w+)`", listed)), {*columns, "blocks"})

    def test_formats_keep_text_as_text_and_nothing_is_written(self):
        self.record(self.build("questions.c", INCLUDE))
        query = "SELECT text, -1 AS size, size, char(27) || ',\"' AS odd, end_stack_id"
        query += " FROM blocks JOIN scopes USING (scope_id) WHERE blocks.size = 5000"
        row = {"text": "=cmd", "size": -1, "size:1": 5000, "odd": '\x1b,"', "end_stack_id": None}
        self.assertEqual(self.sql(query), [row])
        lines = self.memreel("sql", "t.reel", query, "--csv").stdout.splitlines()
        self.assertEqual(list(csv.reader(lines)), [list(row), ["'=cmd", "-1", "5000", '\\x1b,"', ""]])
        self.assertRegex(self.memreel("sql", "t.reel", query).stdout, r'\n=cmd +-1 +5000 +\\x1b," +NULL\n')
        self.assertEqual(self.sql("SELECT 1 WHERE 0"), [])
        for statement in ["ATTACH 'other.db' AS other", "VACUUM INTO 'other.db'", "DELETE FROM blocks"]:
            self.assertIn("can only read", self.memreel("sql", "t.reel", statement, status=2).stderr)
        self.assertFalse((self.folder / "other.db").exists())

    def test_rows_stream_until_ctrl_c(self):
        self.record("true")
        endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
        with started(["env", "--default-signal", MEMREEL, "sql", "t.reel", endless], self.folder) as process:
            self.assertEqual(process.stdout.readline().strip(), b"i")
            process.send_signal(signal.SIGINT)
            self.assertEqual(finish(process).returncode, -signal.SIGINT)

    def test_children_share_one_clock_and_have_ids_of_their_own(self):
        self.build("questions.c", INCLUDE)
        self.record("sh", "-c", "./questions; ./questions; true")
        query = """SELECT command, size, caller,
                b.begin_seconds BETWEEN p.begin_seconds AND p.end_seconds AS in_time
            FROM blocks b JOIN processes p USING (process) JOIN stacks USING (stack_id)
            WHERE b.end_seconds IS NULL AND stack_has(stack_id, 'decode')"""
        row = {"command": "./questions", "size": 7000, "in_time": 1, "caller": "decode"}
        self.assertEqual(self.sql(query, "--children"), [row, row])
        self.assertIn("--children", self.memreel("sql", "t.reel", query).stderr)
        later = "SELECT DISTINCT process FROM blocks WHERE size = 7000"
        later += " AND begin_seconds > (SELECT max(seconds) FROM marks WHERE name = 'start')"
        self.assertEqual(self.row(later, "--children"), self.row("SELECT max(process) FROM processes"))

    def test_sums_of_a_sampled_trace_are_its_estimates(self):
        self.record(self.build("questions.c", INCLUDE), flags=["--sample", "256"])
        info = self.info()
        sums = (
            "SELECT sum(weight), sum(iif(end_seconds IS NULL, bytes, 0)), count(*) < sum(weight) FROM blocks"
        )
        self.assertEqual(self.row(sums), [info["allocations"], info["end_bytes"], 1])
