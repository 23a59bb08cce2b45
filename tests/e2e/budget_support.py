"""Records programs/budget.c, for the tests of diff and check."""
import json
import shlex

from support import PROGRAMS, ROOT, MemreelTest

INCLUDE = shlex.quote(f"-I{ROOT}/include")
GROWTH = 16_000_000
LEAKED = 300


class BudgetTest(MemreelTest):
    def setUp(self):
        super().setUp()
        self.build("budget.c", INCLUDE)

    def trace(self, name, *command, **options):
        self.memreel("record", "-o", name, "--", *map(str, command or ["./budget"]), **options)
        return name

    def build_moved(self, flags=""):
        """The same program with blank lines added, other addresses and another name."""
        source = (PROGRAMS / "budget.c").read_text().replace("\nNOINLINE", "\n\n\n\nNOINLINE")
        (self.folder / "moved.c").write_text(source)
        return self.build(self.folder / "moved.c", f"{INCLUDE} -falign-functions=256 {flags}")

    def json(self, *arguments, **options):
        return json.loads(self.memreel(*arguments, "--json", **options).stdout)
