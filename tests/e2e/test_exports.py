"""Each export is read by its real consumer, and has the totals of `tree`."""
import json
import re
import shlex

import jsonschema
from support import ROOT, MemreelTest, bytes_under, parse_folded, run

SELECTIONS = [[], ["--at", "end"], ["--at", "mark:early"], ["--heap", "pool"], ["--at", "start"]]
# `./dev test` installs it with the viewer's other npm packages.
SPEEDSCOPE_SCHEMA = ROOT / "web/node_modules/speedscope/dist/release/file-format-schema.json"


class Exports(MemreelTest):
    def setUp(self):
        super().setUp()
        self.program = self.build("awkward_names.cpp", shlex.quote(f"-I{ROOT}/include"))
        self.record(self.program, "pool", 'a "#1"\nb', b"\xff")

    def tree(self, *flags):
        return json.loads(self.memreel("tree", "t.reel", "--json", *flags).stdout)

    def export(self, kind, *flags):
        self.memreel("export", "t.reel", "--format", kind, "-o", "out", *flags)
        return self.folder / "out"

    def tool(self, *command):
        result = self.assert_status(run(command, self.folder), 0)
        self.assertEqual(result.stderr, "")
        return result.stdout

    def pprof(self, *flags):
        return self.tool("go", "tool", "pprof", *flags, "out")

    def test_folded(self):
        for flags in SELECTIONS:
            stacks = parse_folded(self.export("folded", *flags).read_text())
            self.assertEqual(bytes_under(stacks), self.tree(*flags)["bytes"])

    def test_pprof_lists_sites_rather_than_wrappers(self):
        self.shell(
            "echo 'void* kept; [[gnu::noinline]] void fill() { kept = new std::vector<char>(900000); }"
            " int main() { std::thread(fill).join(); }'"
            " | $CXX -include vector -include thread -x c++ - -o fills"
        )
        self.record("./fills")
        self.export("pprof")
        self.assertRegex(self.pprof("-top", "-unit=B"), r"cum%\n +900024B .* fill\(\)\n")

    def test_pprof(self):
        # The profile must stand without the program.
        self.program.unlink()
        for flags in SELECTIONS:
            self.export("pprof", *flags)
            rows = re.findall(r"^ *(\d+) +(\d+) +(\d+) +(\d+):", self.pprof("-raw"), re.M)
            live = self.tree(*flags)
            allocated = self.tree("--allocated", *flags, *([] if "--at" in flags else ["--at", "peak"]))
            self.assertEqual(
                [sum(int(row[column]) for row in rows) for column in range(4)],
                [allocated["count"], allocated["bytes"], live["count"], live["bytes"]],
            )
        self.export("pprof")
        self.assertIn(f"of {self.tree()['bytes']}B total", self.pprof("-top", "-unit=B"))
        stack = r"300000B +keep<int, char>\(unsigned long\)\n +inlined\S* \(inline\)\n +main\n"
        self.assertRegex(self.pprof("-traces", "-unit=B"), stack)
        self.assertIn(
            "of 5000B total", self.pprof("-top", "-unit=B", "-tagfocus=heap=pool", "-relative_percentages")
        )

    def test_massif(self):
        for flags in SELECTIONS:
            self.export("massif", *flags)
            total = f"{self.tree(*flags)['bytes']:,}"
            self.assertRegex(self.tool("ms_print", "out"), rf"\n *\d+ +[\d,]+ +{total} +{total} +0 +0\n")
        for env, unit in [({}, "(B|ms)"), ({"SLOW": "1"}, "ms")]:
            self.record(self.program, env=env)
            self.assertRegex(self.export("massif").read_text(), f"\ntime_unit: {unit}\n")
            text = self.tool("ms_print", "out")
            self.assertEqual(text.count("(peak)"), 1)
            self.assertIn(f"100.00% ({self.tree()['bytes']:,}B) (heap allocation functions)", text)
            self.assertRegex(text, r"\(200,000B\) 0x0: .*operator\(\).* \(awkward_names\.cpp:\d+\)")
            self.assertIn("below", text)

    def test_speedscope(self):
        schema = json.loads(SPEEDSCOPE_SCHEMA.read_text())
        self.assertRaises(jsonschema.ValidationError, jsonschema.validate, {"profiles": []}, schema)
        for flags in reversed(SELECTIONS):
            document = json.loads(self.export("speedscope", *flags).read_text())
            jsonschema.validate(document, schema)
            [profile] = document["profiles"]
            self.assertEqual([sum(profile["weights"]), profile["endValue"]], [self.tree(*flags)["bytes"]] * 2)
        names = [frame["name"] for frame in document["shared"]["frames"]]
        samples = zip(profile["samples"], profile["weights"], strict=True)
        stacks = [([names[index] for index in sample], weight) for sample, weight in samples]
        self.assertEqual(bytes_under(stacks, "main", "inlined", "keep<int, char>"), 300_000)
        [counts] = json.loads(self.export("speedscope", "--metric", "blocks").read_text())["profiles"]
        self.assertEqual((counts["unit"], sum(counts["weights"])), ("none", self.tree()["count"]))
