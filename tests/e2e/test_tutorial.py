"""Runs the commands of docs/tutorial.md, and compares what they print with the page."""
import os
import re

from support import MEMREEL, ROOT, MemreelTest, run

ADDRESS = r"0x[0-9a-f]+"
# What differs from run to run: addresses, event numbers, threads and times.
# And from one libstdc++ to the next: its name, and the size of the one block that it holds.
LIBSTDCXX = r"Held \d+ KiB|\S+ KiB +data of libstdc.*"
VARYING = re.compile(rf"{LIBSTDCXX}|{ADDRESS}|@\d+|thread \d+|[\d.]+ (?:µs|ms|s)\b|\d+\.\d{{6}}")


def examples():
    """Each command with its output. A last line of `...` stands for any more."""
    return re.findall(r"^```console\n\$ (.*)\n((?s:.*?))^```", (ROOT / "docs/tutorial.md").read_text(), re.M)


def steady(lines):
    return [" ".join(VARYING.sub("#", line).split()) for line in lines]


class Tutorial(MemreelTest):
    def test_every_command_prints_what_the_page_shows(self):
        (self.folder / "build").symlink_to(MEMREEL.parents[1])
        env = {"PATH": f"{MEMREEL.parent}:{os.environ['PATH']}"}
        addresses = {}
        self.assertGreaterEqual(len(examples()), 8)
        for command, shown in examples():
            typed = re.sub(ADDRESS, lambda address: addresses[address[0]], command)
            printed = self.assert_status(run(["sh", "-c", f"{typed} 2>&1"], self.folder, env), 0).stdout
            lines, expected = printed.splitlines(), shown.splitlines()
            if expected[-1] == "...":
                expected.pop()
                del lines[len(expected) :]
            self.assertEqual(steady(lines), steady(expected), command)
            addresses.update(zip(re.findall(ADDRESS, shown), re.findall(ADDRESS, printed)))
