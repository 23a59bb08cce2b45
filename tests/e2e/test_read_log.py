"""`--logread` writes FILE.log and changes nothing else."""
import re

from support import MemreelTest

READER = r"Section: \d+, size: \d+\nTime: \d+ \+ \d+\n(?:Read: \d+\n|Seek: -?\d+\n)*"


class ReadLog(MemreelTest):
    def test_every_command_logs_its_reads(self):
        self.record(self.build("two_phases.c"), "100000", "0")
        log, size = self.folder / "t.reel.log", (self.folder / "t.reel").stat().st_size
        for command in [["info"], ["report"], ["verify"], ["export", "--format", "folded"]]:
            with self.subTest(command[0]):
                log.unlink(missing_ok=True)
                plain = self.memreel(*command, "t.reel")
                self.assertFalse(log.exists())
                self.assertEqual(self.memreel(*command, "t.reel", "--logread").stdout, plain.stdout)

                text = log.read_text()
                self.assertRegex(text, rf"\A(?:{READER})+\Z")
                self.assertIn("Read: ", text)
                for reader in re.findall(READER, text):
                    self.check_stays_in_its_section(reader, size)

    def check_stays_in_its_section(self, reader, file_size):
        size, position = int(re.search(r"size: (\d+)", reader)[1]), 0
        self.assertLess(size, file_size)
        for step in re.findall(r"(?:Read|Seek): (-?\d+)", reader):
            position += int(step)
            self.assertIn(position, range(size + 1), reader)
