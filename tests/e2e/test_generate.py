"""The man page and the completions, as man, bash and zsh read them."""
import os
import pty
import re
import select

from support import TIMEOUT, MemreelTest, run, started

CASES = {
    "rec": "record",
    "aot mer": "merge",
    "record --free-s": "--free-stacks",
    "export t.reel --format spee": "speedscope",
    "tree t.reel --at pe": "peak",
}


class Generated(MemreelTest):
    def generate(self, kind, name):
        (self.folder / name).write_text(self.memreel("generate", kind).stdout)

    def test_the_man_page_has_every_command_and_option(self):
        self.generate("man", "memreel.1")
        page = run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n", "memreel.1"], self.folder)
        self.assertEqual((page.returncode, page.stderr), (0, ""))
        commands = re.findall(r"^  ([a-z]+)  ", self.memreel("--help").stdout, re.M)
        self.assertIn("record", commands)
        for command in commands:
            text = self.memreel(command, "--help").stdout
            self.assertRegex(text, rf"Examples:\n(.*\n)*.*memreel {command}")
            for word in [f"memreel {command}", *set(re.findall(r"--[a-z-]+", text)) - {"--help"}]:
                self.assertIn(word, page.stdout)

    def test_bash(self):
        self.generate("bash", "completions")
        for typed, expected in CASES.items():
            script = f"""source ./completions; COMP_WORDS=(memreel {typed}); COMP_CWORD={len(typed.split())}
                _memreel; echo "${{COMPREPLY[*]}}" """
            self.assertEqual(run(["bash", "-c", script], self.folder).stdout, expected + "\n")

    def test_zsh(self):
        self.generate("zsh", "_memreel")
        (self.folder / ".zshrc").write_text(
            'fpath=($PWD $fpath); autoload compinit; compinit -u -D; memreel() { print "ran<$*>" }'
        )
        terminal, inner = pty.openpty()
        self.addCleanup(os.close, terminal)
        streams = {"stdin": inner, "stdout": inner, "stderr": inner}
        with started(["setsid", "-wc", "zsh", "-di"], self.folder, {"ZDOTDIR": str(self.folder)}, **streams):
            os.close(inner)
            for typed, expected in CASES.items():
                os.write(terminal, f"memreel {typed}\t\n".encode())
                screen = b""
                while not (ran := re.search(rb"ran<(.*)>", screen)):
                    self.assertTrue(select.select([terminal], [], [], TIMEOUT)[0], screen)
                    screen += os.read(terminal, 4096)
                self.assertEqual(ran[1].decode().split(), [*typed.split()[:-1], expected])
            os.write(terminal, b"exit\n")
