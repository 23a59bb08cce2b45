"""What the tests of MemTrace's formats and of the listener share."""
import json

import memtrace_format as mt
from support import MemreelTest


class MemTraceTest(MemreelTest):
    def imported(self, data, trace="t.reel", status=0):
        (self.folder / "input").write_bytes(data)
        result = self.memreel("import", "input", "-o", trace, status=status)
        if status == 0:
            self.memreel("verify", trace)
        return result

    def exported(self, trace="t.reel"):
        self.memreel("export", trace, "--format", "mtrace", "-o", "t.mtrace")
        return mt.File((self.folder / "t.mtrace").read_bytes())

    def tree(self, axes, trace="t.reel", at="end"):
        return json.loads(self.memreel("tree", trace, "--at", at, "--by", axes, "--json").stdout)

    def bytes_by(self, axis, trace="t.reel", at="end"):
        return {
            node["name"]: node["bytes"] for node in self.tree(axis, trace, at)["children"] if node["count"]
        }

    def stacks(self, trace="t.reel"):
        """The live bytes at the end, by the names in a stack from the outermost on, joined by `;`."""
        found = {}
        waiting = [(child, child["name"]) for child in self.tree("stack", trace)["children"]]
        for node, path in waiting:
            waiting += [(child, f"{path};{child['name']}") for child in node["children"]]
            if own := node["bytes"] - sum(child["bytes"] for child in node["children"]):
                found[path] = own
        return found
