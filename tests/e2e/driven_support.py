"""Runs programs/driven_server.c, which allocates only when it is told to."""
import contextlib
import json

from support import MEMREEL, MemreelTest, started


def drive(process, letters):
    """Returns once the program has done what the letters say."""
    process.stdin.write(letters.encode())
    process.stdin.flush()
    assert process.stdout.read(len(letters)) == letters.encode()


class DrivenTest(MemreelTest):
    @contextlib.contextmanager
    def serving(self, *flags, output=("-o", "t.reel"), launcher=()):
        """Gives the process of `memreel record`, whose input and output are the program's."""
        command = [MEMREEL, "record", *output, *flags, "--", *launcher, self.build("driven_server.c")]
        with started(command, self.folder) as process:
            drive(process, ".")
            yield process

    def query(self, *arguments):
        return json.loads(self.memreel(*arguments, "--json").stdout)
