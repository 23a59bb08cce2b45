"""The report names the code that asked for memory, and is one screen of plain text."""
import shlex

from support import MemreelTest

ROWS, COLUMNS = 50, 120
CONTROL_CHARACTER = r"[\x00-\x09\x0b-\x1f\x7f-\x9f]"
AWKWARD = "awkward\x1b[2J\x1b]0;title\x07\r\x08\t\u009b31m"


class Report(MemreelTest):
    def report(self, *flags):
        text = self.memreel("report", "t.reel", *flags).stdout
        lines = text.splitlines()
        self.assertLessEqual(len(lines), ROWS, text)
        self.assertLessEqual(max(map(len, lines)), COLUMNS, text)
        self.assertNotRegex(text, CONTROL_CHARACTER)
        return text

    def test_well_known_wrappers_are_passed_over(self):
        self.record(self.build("wrappers.cpp"))
        text = self.report()
        for site in ["grab_memory", "read_config", "fill_table"]:
            self.assertIn(site, text)
        for wrapper in ["xmalloc", "operator new", "new_allocator"]:
            self.assertNotIn(wrapper, text)

    def test_users_wrapper_is_passed_over(self):
        self.record(self.build("wrappers.cpp"))
        text = self.report("--wrapper", "grab_memory")
        self.assertIn("load_level", text)
        # The suggested next command may repeat the option.
        self.assertNotIn("grab_memory", text.replace("--wrapper grab_memory", ""))

    def test_control_characters_and_long_names_stay_text(self):
        self.build("wrappers.cpp", "-g0")
        names = {"read_config": AWKWARD + "\n" * ROWS, "fill_table": "lengthy" * 100}
        options = [f"--redefine-sym={old}={new}" for old, new in names.items()]
        self.shell(shlex.join(["objcopy", *options, "wrappers"]))
        recording = self.record("./wrappers", AWKWARD, "\n" * ROWS, "wide" * 100, b"\xff\xfe")

        text = self.report()
        self.assertIn("awkward", text)
        self.assertIn("lengthy", text)
        self.assertNotRegex(recording.stderr, CONTROL_CHARACTER)
        self.assertNotRegex(self.memreel("info", "t.reel").stdout, CONTROL_CHARACTER)
        self.assertEqual(sum(size for _, size in self.live_stacks()), self.info()["end_bytes"])

    def test_nothing_is_listed_twice_or_in_vain(self):
        self.shell("echo '#include <string>\nint main() { new std::string(999, 1); }' | $CXX -xc++ - -o kept")
        self.record("./kept")
        text = self.report()
        self.assertRegex(text, r"Live at the end: .*, from the same sites as at the peak\n\n")
        self.assertNotRegex(text, r"libstdc|symbolize")

    def test_a_static_program_has_its_ending(self):
        self.record(self.build("hold.c", "-static"), "100", "3", status=3)
        self.assertIn("exited with status 3", self.report())
        self.memreel("check", "t.reel", "--max-peak", "1G", status=2)

    def test_program_that_allocates_nothing(self):
        self.record("true")
        self.assertEqual(self.info()["allocations"], 0)
        self.assertNotRegex(self.report(), r"\b(nan|inf)\b")
