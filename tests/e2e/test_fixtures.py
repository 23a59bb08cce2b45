"""A trace of each released format version opens whole, and gives the answers that it gave then."""
import json
import shlex

from support import ROOT, MemreelTest

FIXTURES = ROOT / "tests/fixtures"
# Of version 2, one has a dropped start and jemalloc's size classes. The other has threads, split mappings,
# and the classes of glibc and of Python.
SECTION_KINDS = {
    "1": set(range(1, 15)),
    "2": {1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 14, 15, 16},
    "2-threads": {1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 14, 15},
}


def cut_to(answer, expected):
    """The answer without the keys that later releases have added."""
    if isinstance(answer, dict) and isinstance(expected, dict):
        return {key: cut_to(value, expected[key]) for key, value in answer.items() if key in expected}
    if isinstance(answer, list) and isinstance(expected, list) and len(answer) == len(expected):
        return list(map(cut_to, answer, expected))
    return answer


class Fixtures(MemreelTest):
    maxDiff = None

    def query(self, version, command, *options):
        return json.loads(self.memreel(command, FIXTURES / f"v{version}.reel", *options, "--json").stdout)

    def test_the_current_version_has_a_fixture(self):
        self.record("true")
        self.assertIn(str(self.info()["format_version"]), SECTION_KINDS)

    def test_each_is_sound_and_has_every_kind_of_section(self):
        for version, kinds in SECTION_KINDS.items():
            self.assertEqual(
                {section["type"] for section in self.query(version, "verify")["sections"]}, kinds
            )

    def test_answers(self):
        for version in SECTION_KINDS:
            for question, expected in json.loads((FIXTURES / f"v{version}.json").read_text()).items():
                with self.subTest(version=version, question=question):
                    self.assertEqual(cut_to(self.query(version, *shlex.split(question)), expected), expected)
