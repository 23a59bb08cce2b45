"""A damaged trace never crashes a command and never yields a wrong figure."""
import json
import random

from support import MemreelTest, parse_folded

QUERIES = {"info": ["--json"], "report": [], "export": ["--format", "folded", "--at", "end"]}
COMMANDS = {**QUERIES, "verify": []}
FIGURES = ["events", "allocations", "peak_bytes", "anomalies"]
WARNING = "(?i)damage|cut short|incomplete"

# Damage this early may leave a file that is no longer recognised as a trace.
HEADER_SIZE = 64


def total(folded):
    return sum(size for _, size in parse_folded(folded))


class Damage(MemreelTest):
    def setUp(self):
        super().setUp()
        self.record(self.build("two_phases.c"), "100000", "50000")
        self.trace = self.folder / "t.reel"
        self.content = self.trace.read_bytes()
        (self.folder / "intact.reel").write_bytes(self.content)
        self.intact = {name: result.stdout for name, result in self.run_all(status=0).items()}
        self.truth = json.loads(self.intact["info"])

    def run_all(self, status=None):
        return {name: self.memreel(name, "t.reel", *flags, status=status) for name, flags in COMMANDS.items()}

    def true_bytes_after(self, events):
        return total(self.memreel("export", "intact.reel", "--format", "folded", "--at", f"@{events}").stdout)

    def check(self, content, recognisable):
        """Each query refuses, or answers as for the intact trace, or warns and answers for a prefix of it."""
        self.trace.write_bytes(content)
        results = self.run_all()
        self.assertEqual(self.trace.read_bytes(), content)

        verify = results["verify"]
        self.assertIn(verify.returncode, [1] if recognisable else [1, 2], verify.stdout + verify.stderr)
        if recognisable:
            self.assertRegex(verify.stdout + verify.stderr, "(?i)section")

        for name in QUERIES:
            result = results[name]
            self.assertIn(result.returncode, [0, 2], f"{name}: {result.stderr}")
            if result.returncode == 2:
                self.assertIn("t.reel", result.stderr)
            elif name != "info" and result.stdout != self.intact[name]:
                self.assertRegex(result.stdout + result.stderr, WARNING, name)

        right_totals = [self.truth["end_bytes"]]
        if results["info"].returncode == 0:
            info = json.loads(results["info"].stdout)
            for key in FIGURES + (["end_bytes"] if info["complete"] else []):
                compare = self.assertEqual if info["complete"] else self.assertLessEqual
                compare(info[key], self.truth[key], key)
            self.assertEqual(info["end_bytes"], self.true_bytes_after(info["events"]))
            right_totals.append(info["end_bytes"])
        if results["export"].returncode == 0:
            self.assertIn(total(results["export"].stdout), right_totals)
        return results

    def positions(self):
        """Seeded. The ends of the file, where the small sections are, get more than their share."""
        size, generator = len(self.content), random.Random(1)
        spans = [range(HEADER_SIZE), range(HEADER_SIZE, 1000), range(size - 3000, size)]
        chosen = [position for span in spans for position in generator.sample(span, 6)]
        return sorted({0, size - 1, *chosen, *generator.sample(range(size), 16)})

    def test_cut_trace_opens_as_a_prefix(self):
        events = []
        for size in self.positions():
            with self.subTest(size=size, of=len(self.content)):
                results = self.check(self.content[:size], size >= HEADER_SIZE)
                if size >= HEADER_SIZE:
                    for name in QUERIES:
                        self.assert_status(results[name], 0)
                    events.append(json.loads(results["info"].stdout)["events"])
        self.assertEqual(events, sorted(events))
        self.assertGreater(len(set(events)), 2, "the cuts should keep different numbers of chunks")

    def test_flipped_bit_is_found(self):
        findings = set()
        for position in self.positions():
            with self.subTest(position=position, of=len(self.content)):
                content = bytearray(self.content)
                content[position] ^= 1 << position % 8
                verify = self.check(content, position >= HEADER_SIZE)["verify"]
                findings.add(verify.stdout + verify.stderr)
        self.assertGreater(len(findings), 4, "verify should tell which section is damaged")


class NotATrace(MemreelTest):
    def test_is_refused_by_name(self):
        (self.folder / "empty.reel").touch()
        (self.folder / "folder.reel").mkdir()
        (self.folder / "text.reel").write_text("Some words that are no trace.\n" * 100)
        causes = {
            "empty.reel": "empty",
            "folder.reel": "directory|folder",
            "text.reel": "not a .*trace",
            "absent.reel": "No such file",
        }
        for file, cause in causes.items():
            for name, flags in {**COMMANDS, "symbolize": []}.items():
                with self.subTest(command=name, file=file):
                    result = self.memreel(name, file, *flags, status=2)
                    self.assertEqual(result.stdout, "")
                    self.assertIn(file, result.stderr)
                    self.assertRegex(result.stderr.replace(file, ""), cause)
