"""What the end-to-end tests share: running commands, building programs and reading traces."""
import contextlib
import json
import os
import re
import resource
import shlex
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGETS = ROOT / "tests/targets"
PROGRAMS = ROOT / "tests/e2e/programs"
MEMREEL = Path(os.environ.get("MEMREEL", ROOT / "build/bin/memreel")).absolute()

# Seconds after which a command counts as hung.
TIMEOUT = int(os.environ.get("MEMREEL_TIMEOUT", 120))

# Optimised and without frame pointers, but with every call and allocation of the source kept.
FLAGS = "-O2 -g -fomit-frame-pointer -fno-builtin -fno-optimize-sibling-calls -pthread -D_GNU_SOURCE"
FLAGS = f"{FLAGS} {os.environ.get('MEMREEL_CFLAGS', '')}".strip()
BUILD_ENV = {
    "CC": f"gcc {FLAGS}",
    "CXX": f"g++ -std=c++17 {FLAGS} -fno-allocation-dce",
    "CLANGXX": f"clang++ -std=c++17 {FLAGS}",
    "CPATH": str(TARGETS),
    "TARGETS": str(TARGETS),
}

# A sanitizer exits with 1 by default, which would pass for "verify found damage".
SANITIZER_ENV = {"ASAN_OPTIONS": "abort_on_error=1", "UBSAN_OPTIONS": "abort_on_error=1:print_stacktrace=1"}

# Some systems set this for every user, and no test may use the network.
os.environ.pop("DEBUGINFOD_URLS", None)

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@contextlib.contextmanager
def started(command, cwd, env=None, **options):
    """Starts a command in a session of its own. If the block fails, the command's process group is killed."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    env = {**os.environ, **SANITIZER_ENV, **(env or {})}
    with subprocess.Popen(command, cwd=cwd, env=env, start_new_session=True, **options) as process:
        try:
            yield process
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise


def finish(process, stdin=""):
    """Waits for a started command and its output. A negative `returncode` is a signal."""
    outputs = process.communicate(stdin.encode(), TIMEOUT)
    stdout, stderr = ((output or b"").decode(errors="replace") for output in outputs)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(command, cwd, env=None, stdin="", **options):
    with started(command, cwd, env, **options) as process:
        return finish(process, stdin)


@contextlib.contextmanager
def listener(folder):
    """Runs `memreel listen` on a free port. Gives its address, and a list that later holds its traces."""
    received = []
    # A pipe that nobody reads would stop the listener after some hundred traces.
    with tempfile.NamedTemporaryFile() as log:
        with started([MEMREEL, "listen", "--port", "0"], folder, stdout=log, stderr=log) as process:

            def address():
                return re.search(rb"Listening on (\S+)\n", Path(log.name).read_bytes())

            wait_until(lambda: address() or process.poll() is not None, "the listener is ready")
            assert address(), Path(log.name).read_text()
            yield address()[1].decode(), received
            process.terminate()
            assert finish(process).returncode == 0, Path(log.name).read_text()
    received += sorted(Path(folder).glob("*.reel"))


def shell_status(result):
    return result.returncode if result.returncode >= 0 else 128 - result.returncode


def file_size_limit(size):
    """A `preexec_fn` that keeps a command from growing any file past this size."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def wait_until(condition, what, pause=0.01):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(pause)


def heap_remedies(resident):
    """Leaves out the advice on huge pages, which depends on how the kernel is set up."""
    return [remedy for remedy in resident["remedies"] if "huge pages" not in remedy]


def parse_folded(text):
    """Returns a (frames, bytes) pair for each line, with the outermost frame first."""
    lines = (line.rpartition(" ") for line in text.split("\n") if line)
    return [(stack.split(";"), int(size)) for stack, _, size in lines]


def matching(stacks, *names):
    """The stacks that have frames containing these names, from outer to inner, not necessarily adjacent."""

    def matches(frames):
        remaining = iter(frames)
        return all(any(name in frame for frame in remaining) for name in names)

    return [(frames, size) for frames, size in stacks if matches(frames)]


def bytes_under(stacks, *names):
    return sum(size for _, size in matching(stacks, *names))


class MemreelTest(unittest.TestCase):
    """Each test has an empty `folder`, in which its commands run."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="memreel-test-")))

    def assert_status(self, result, status):
        command = shlex.join(map(str, result.args))
        self.assertEqual(result.returncode, status, f"{command}\n{result.stderr[-3000:]}")
        return result

    def shell(self, script):
        """Runs a script that may use the variables of BUILD_ENV."""
        return self.assert_status(run(["sh", "-ec", script], self.folder, BUILD_ENV), 0)

    def build(self, source, flags="", output=None):
        """Compiles a file of programs/ and returns the executable's path."""
        source = PROGRAMS / source
        program = self.folder / (output or source.stem)
        compiler = "$CC" if source.suffix == ".c" else "$CXX"
        self.shell(f"{compiler} {shlex.quote(str(source))} -o {shlex.quote(str(program))} {flags}")
        return program

    def memreel(self, *arguments, status=0, **options):
        """Runs memreel and checks its exit status, unless `status` is None."""
        result = run([MEMREEL, *arguments], self.folder, **options)
        return result if status is None else self.assert_status(result, status)

    def record(self, *command, flags=(), **options):
        return self.memreel("record", "-o", "t.reel", *flags, "--", *command, **options)

    @contextlib.contextmanager
    def recording(self, *command, flags=(), **options):
        """Starts to record, and gives memreel's process once the program has made the file `ready`."""
        # A test started in the background would pass on an ignored SIGINT.
        record = ["env", "--default-signal", MEMREEL, "record", "-o", "t.reel", *flags, "--", *command]
        with started(record, self.folder, **options) as process:
            ready = self.folder / "ready"
            wait_until(lambda: ready.exists() or process.poll() is not None, "the program is ready")
            if not ready.exists():
                self.fail(f"the recording ended early: {finish(process).stderr}")
            yield process

    def traces(self):
        return [self.folder / "t.reel", *sorted(self.folder.glob("t.*.reel"))]

    def info(self, trace="t.reel"):
        return json.loads(self.memreel("info", trace, "--json").stdout)

    def live_stacks(self, *traces):
        """The malloc heap at the end of the given traces, or of all from the recording."""
        options = ["--format", "folded", "--at", "end", "--heap", "malloc"]
        exports = (self.memreel("export", trace, *options) for trace in traces or self.traces())
        return [stack for export in exports for stack in parse_folded(export.stdout)]

    def assert_sound(self, complete=True, anomalies=0):
        for trace in self.traces():
            info = self.info(trace)
            self.assertEqual((info["complete"], info["anomalies"]), (complete, anomalies), trace.name)
            self.memreel("verify", trace)

    def assert_unwinders_agree(self, stderr, at_least=1):
        counts = re.findall(r"^memreel: unwinder check: (\d+) stacks compared, (\d+) differ$", stderr, re.M)
        self.assertGreaterEqual(sum(int(compared) for compared, _ in counts), at_least, stderr[-3000:])
        self.assertEqual(sum(int(different) for _, different in counts), 0, stderr[-3000:])
