"""What the tests of `record -p` share."""
import contextlib
import ctypes
import os
import random
import shutil
import signal
import struct
import tempfile
from collections import namedtuple
from pathlib import Path

from support import BUILD_ENV, MEMREEL, PROGRAMS, SANITIZER_ENV, MemreelTest, finish, run, started, wait_until

# All but `pause`, which waits for signals, and those that would take a whole processor.
JOBS = "epoll malloc malloc dlopen fork threads sleep sigwait write recv sendfile".split()

# The other calls that a signal cuts short or makes fail.
RARER_JOBS = "splice sendmmsg recvmmsg datagrams lowat terminal socket aio uring".split()

# Thousands of signals a second that the program ignores, beside threads whose waits any signal would end.
STORMY_JOBS = "epoll storm sigchld epoll sigwait socket write malloc malloc threads".split()

PR_SET_PTRACER = 0x59616D61

# These threads are hardly ever outside the allocator or the loader.
RESTLESS_JOBS = ["sleep", *["calloc_only"] * 6, *["dlopen_only"] * 2, "fork"]

Counts = namedtuple("Counts", "rounds interruptions faults")


def status_field(pid, name):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.partition(":")[2].strip() for line in lines if line.startswith(name + ":"))


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def allow_any_tracer(libc=ctypes.CDLL(None)):
    libc.prctl(PR_SET_PTRACER, ctypes.c_long(-1))


@contextlib.contextmanager
def running(command, folder, **options):
    """Starts a command, and kills it and its children afterwards."""
    # Where Yama is on, only root or an ancestor could attach otherwise.
    with started(command, folder, preexec_fn=allow_any_tracer, **options) as process:
        yield process
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


class Obedient:
    """A running programs/attach/obedient.c."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        assert self.answer(), "it has not started"

    def answer(self):
        line = self.process.stdout.readline()
        assert line, f"the program has died: {finish(self.process)}"
        return line == b"yes\n"

    def tell(self, command):
        self.process.stdin.write(command.encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, command):
        self.tell(command)
        return self.answer()

    def do(self, *commands):
        for command in commands:
            assert self.ask(command), command


class Busy:
    """A running programs/attach/busy.c."""

    def __init__(self, process, folder, jobs):
        self.process, self.pid, self.jobs = process, process.pid, jobs
        self.file = folder / "counts"
        wait_until(lambda: self.file.exists() and self.file.stat().st_size, "it has started")
        wait_until(lambda: all(counts.rounds for counts in self.counts()), "all its jobs have started")

    def counts(self):
        assert self.process.poll() is None, f"the program has died: {finish(self.process)}"
        return [Counts(*row) for row in struct.iter_unpack("QQQ", self.file.read_bytes())][: len(self.jobs)]

    def settle(self):
        """Waits until each job has ended a round, and so has counted all that has happened to it."""
        before = self.counts()
        wait_until(
            lambda: all(now.rounds > then.rounds for now, then in zip(self.counts(), before)),
            "all jobs go on",
        )
        return self.counts()


class AttachTest(MemreelTest):
    @classmethod
    def setUpClass(cls):
        cls.programs = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="memreel-test-")))
        cls.programs.chmod(0o755)

    @classmethod
    def program(cls, name, flags=""):
        path = cls.programs / name
        if not path.exists():
            result = run(
                ["sh", "-c", f"$CC '{PROGRAMS}/attach/{name}.c' -o {name} {flags}"], cls.programs, BUILD_ENV
            )
            assert result.returncode == 0, result.stderr
        return path

    @contextlib.contextmanager
    def obedient(self, *launcher, **options):
        with running([*launcher, self.program("obedient")], self.folder, **options) as process:
            yield Obedient(process)

    @contextlib.contextmanager
    def busy(self, *jobs, **options):
        (self.folder / "counts").unlink(missing_ok=True)
        with running([self.program("busy"), *jobs], self.folder, **options) as process:
            yield Busy(process, self.folder, jobs)

    def remove_traces(self):
        for trace in self.folder.glob("*.reel"):
            trace.unlink()

    @contextlib.contextmanager
    def attached(self, pid, *flags, launcher=(), memreel=MEMREEL):
        """Records during the block, and then presses Ctrl-C. `self.said` has memreel's messages."""
        self.remove_traces()
        command = [
            *launcher,
            "env",
            "--default-signal",
            memreel,
            "record",
            "-o",
            "t.reel",
            "-p",
            str(pid),
            *flags,
        ]
        with started(command, self.folder, bufsize=0) as process:
            first = process.stderr.readline().decode()
            if "attached to" not in first:
                self.fail(first + finish(process).stderr)
            yield process
            process.send_signal(signal.SIGINT)
            self.said = first + self.assert_status(finish(process), 0).stderr

    def attach_briefly(self, pid, *flags, **options):
        self.remove_traces()
        return self.memreel("record", "-o", "t.reel", "-p", str(pid), "--for", "10ms", *flags, **options)

    def copy_of_memreel(self, mode):
        """An installation in a folder with these permissions."""
        prefix = self.folder / "prefix"
        shutil.copytree(MEMREEL.parents[1] / "lib/memreel", prefix / "lib/memreel")
        (prefix / "bin").mkdir()
        prefix.chmod(mode)
        return shutil.copy(MEMREEL, prefix / "bin")

    def assert_unharmed(self, busy):
        jobs = list(zip(busy.jobs, busy.settle()))
        harmed = [job for job, counts in jobs if counts.interruptions or counts.faults]
        self.assertEqual(harmed, [], "".join(f"\n{job}: {counts}" for job, counts in jobs))

    def attach_in_rounds(self, busy, rounds):
        modes = [(), ("--snapshot", "none"), ("--sample", "4k")]
        for number in range(rounds):
            said = self.attach_briefly(busy.pid, *modes[number % len(modes)]).stderr
            self.assertNotRegex(said, "could not be hooked|hooks stay|keeps the recorder")
            info = self.info()
            self.assertEqual((info["complete"], info["anomalies"]), (True, 0), f"round {number}: {said}")
        self.assert_unharmed(busy)

    def with_fault(self, fault):
        """The environment for a memreel that meets this fault: see programs/attach/fault_at_call.c."""
        (self.folder / "struck").unlink(missing_ok=True)
        return {
            "LD_PRELOAD": str(self.program("fault_at_call", "-shared -fPIC")),
            "ASAN_OPTIONS": SANITIZER_ENV["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
            "FAULT": fault,
        }

    def counted_calls(self):
        lines = (self.folder / "calls").read_text().splitlines()
        return {kind: int(count) for kind, count in map(str.split, lines)}

    def kill_at_seeded_calls(self, jobs, seeds):
        """For each seed, kills memreel at some call of a first attach to a new process, and of a second."""
        with self.busy(*jobs) as busy:
            self.attach_briefly(busy.pid, "--no-children", env=self.with_fault(""))
        calls = self.counted_calls()
        kills = 0
        for seed in seeds:
            chance = random.Random(seed)
            with self.subTest(seed=seed), self.busy(*jobs) as busy:
                before = busy.counts()
                for _ in range(2):
                    (kind,) = chance.choices(["seize", "ptrace", "poke", "sendmsg", "recv"], [1, 5, 3, 1, 1])
                    moment = f"{kind} {chance.randint(1, calls[kind])}"
                    result = self.attach_briefly(busy.pid, env=self.with_fault(f"{moment} kill"), status=None)
                    self.assertIn(result.returncode, (0, -signal.SIGKILL), result.stderr)
                    kills += result.returncode != 0
                    after = busy.settle()
                    for job, now, then in zip(jobs, after, before):
                        self.assertEqual(now.faults, 0, f"{job}, killed at {moment}")
                        self.assertLessEqual(
                            now.interruptions - then.interruptions, 1, f"{job}, killed at {moment}"
                        )
                    before = after
                # Whatever state that has left, the next attach works, and leaves nothing behind.
                self.attach_briefly(busy.pid)
                self.assertEqual(self.info()["anomalies"], 0)
                self.assertEqual([counts[1:] for counts in busy.settle()], [counts[1:] for counts in before])
                self.assertNotIn("memreel-rings", Path(f"/proc/{busy.pid}/maps").read_text())
        self.assertGreater(kills, 0)
