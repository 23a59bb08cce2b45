"""`record -p`: what it records, where it reaches, and how it refuses."""
import json
import os
import re
import resource
import signal
import sys
import unittest
from pathlib import Path

from attach_support import AttachTest, Obedient, children_of, running, status_field
from support import MEMREEL, ROOT, bytes_under, finish, heap_remedies, parse_folded, run, wait_until

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
CONTAINER = ["unshare", "--pid", "--mount", "--net", "--fork", "--mount-proc"]

CAP_SYS_PTRACE = 19

may_trace_all = os.geteuid() == 0 and int(status_field("self", "CapEff"), 16) >> CAP_SYS_PTRACE & 1
needs_root = unittest.skipUnless(may_trace_all, "only root with SYS_PTRACE can act on another user's process")
needs_namespaces = unittest.skipUnless(run([*CONTAINER, "true"], "/").returncode == 0, "no namespaces here")


class Recording(AttachTest):
    def test_records_exactly_again_and_again(self):
        with self.obedient() as program:
            descriptors = os.listdir(f"/proc/{program.pid}/fd")
            for size in 1000, 2000:
                program.do("hold 99")
                with self.attached(program.pid):
                    program.do(f"hold {size}", "each", "thread", "map", *["free_old"] * (size == 1000))
                    self.assertFalse(program.ask("intact"))
                stacks = self.live_stacks()
                self.assertEqual(bytes_under(stacks, "main", "hold_block"), size)
                self.assertEqual(bytes_under(stacks, "main", "use_each_function"), 2800)
                self.assertEqual(bytes_under(stacks, "work_in_thread", "hold_block"), 500)
                self.assertNotIn("memreel", str(stacks))
                if size == 2000:
                    # Frees of unknown blocks are no anomalies here, but show that one was recorded twice.
                    events = self.memreel("events", "t.reel", "--at", "start", "--count", "9999", "--json")
                    self.assertNotIn("inherited", events.stdout)
                mappings = self.memreel(
                    "export", "t.reel", "--format", "folded", "--at", "end", "--heap", "mmap"
                )
                self.assertEqual(bytes_under(parse_folded(mappings.stdout), "map_pages"), 1 << 20)
                self.assert_sound()
                self.assertRegex(self.said, r"hooking paused it for [\d.]+ .?s")
                # Nothing is left that would cost the program time, buffers or descriptors.
                self.assertTrue(program.ask("intact"))
                self.assertNotIn("memreel-rings", Path(f"/proc/{program.pid}/maps").read_text())
                self.assertEqual(os.listdir(f"/proc/{program.pid}/fd"), descriptors)

    def test_libraries_that_are_mapped_only_to_be_read_are_left_alone(self):
        script = """
import mmap, os, re, sys
paths = set(re.findall(r"/.*/(?:libc[.]so|ld-linux).*", open("/proc/self/maps").read()))
copies = [mmap.mmap(os.open(path, os.O_RDONLY), 0, prot=mmap.PROT_READ) for path in paths]
print(len(copies), flush=True)
for line in sys.stdin:
    kept = bytearray(1234567)
    print(len(kept), flush=True)
"""
        with running([sys.executable, "-c", script], self.folder, bufsize=0) as program:
            self.assertEqual(program.stdout.readline(), b"2\n")
            with self.attached(program.pid, "--snapshot", "none"):
                program.stdin.write(b"\n")
                self.assertEqual(program.stdout.readline(), b"1234567\n")
            self.assertGreater(self.info()["end_bytes"], 1234567)
            self.assertIsNone(program.poll())

    def test_other_allocators(self):
        for library in "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so":
            with self.subTest(library), self.obedient(env={"LD_PRELOAD": library}) as program:
                with self.attached(program.pid):
                    program.do("hold 1000", "each", "extensions", "thread", "free_old")
                stacks = self.live_stacks()
                sizes = [
                    bytes_under(stacks, "main", name) for name in ("hold_block", "use_each", "use_extensions")
                ]
                self.assertEqual(sizes, [1000, 2800, 3000])
                self.assert_sound()
                self.assertIn("from before the attach are unknown", "".join(self.info()["caveats"]))
                self.assertNotIn("could not be hooked", self.said)
                self.assertTrue(program.ask("intact"))

    def test_old_blocks_that_are_not_listed_do_not_pass_for_free_memory(self):
        with self.obedient() as program:
            program.do("many")
            with self.attached(program.pid, "--snapshot", "none"):
                program.do("hold 10")
                self.assertIn("`memreel snapshot`", self.memreel("leaks", "t.reel", status=2).stderr)
        result = self.memreel("rss", "t.reel", "--json")
        self.assertIn("only the blocks that were allocated after the attach", result.stderr)
        memory = json.loads(result.stdout)
        parts = {part["name"]: part["bytes"] for part in memory["parts"]}
        self.assertGreaterEqual(parts.pop("the heap, live and free"), 6_400_000)
        self.assertNotIn("free", " ".join(parts))
        self.assertEqual((heap_remedies(memory), memory["pinning"]), ([], []))
        self.assertIn("heap (live and free)", self.memreel("report", "t.reel").stdout)
        self.assertIn("A cache seems to grow", self.memreel("growth", "t.reel").stdout)

    def test_resident_memory_is_sampled_at_the_detach(self):
        with self.obedient() as program:
            for flags in [], ["--snapshot", "none"]:
                with self.attached(program.pid, *flags):
                    program.do(*["hold 10"] * 20)
                memory = json.loads(self.memreel("rss", "t.reel", "--at", "end", "--json").stdout)
                self.assertEqual(memory["heap_bytes"], self.info()["end_bytes"])

    def test_lifetimes_leaves_out_the_old_blocks_whose_age_is_not_known(self):
        with self.obedient() as program:
            with self.attached(program.pid):
                program.do("hold 12345")
        sizes = json.loads(self.memreel("lifetimes", "t.reel", "--json").stdout)["sizes"]
        self.assertEqual(sum(size["bytes"] for size in sizes), 2 * 12345)  # one is freed, one kept

    def test_a_child_that_has_ended_is_not_suggested_for_an_attach(self):
        script = (
            "import os; os.waitid(os.P_PID, os.fork() or os._exit(0), os.WEXITED | os.WNOWAIT);"
            "print(flush=True); input()"
        )
        with running([sys.executable, "-S", "-c", script], self.folder) as process:
            process.stdout.readline()
            self.assertEqual(len(children_of(process.pid)), 1)
            self.assertNotIn("child process", self.attach_briefly(process.pid, "--snapshot", "none").stderr)

    def test_sampling_is_unbiased_and_leaves_nothing_for_the_next_attach(self):
        with self.obedient() as program:
            with self.attached(program.pid, "--sample", "4k", "--sample-seed", "1"):
                program.do("many")
            self.assertAlmostEqual(bytes_under(self.live_stacks(), "hold_many"), 6_400_000, delta=800_000)
            with self.attached(program.pid, "--sample", "1g"):
                program.do("hold 1")
            with self.attached(program.pid, "--snapshot", "none"):
                program.do("hold 10")
            self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 10)
            self.assertNotRegex(self.said, "listing|the snapshot")
            self.assertEqual(self.info()["snapshots"], [])

    def test_snapshot_at_detach_finds_a_leak(self):
        with self.obedient() as program, self.attached(program.pid):
            program.do("lose", "hold 10", "many")
        self.assertRegex(self.said, r"the snapshot of [\d,]+ blocks paused \d+ for")
        leaks = json.loads(self.memreel("leaks", "t.reel", "--json", status=None).stdout)
        self.assertEqual(
            [group["bytes"] for group in leaks["groups"] if "lose_block" in group["stack"]], [7777]
        )

    def test_follows_later_children_and_leaves_them_too(self):
        with self.obedient() as program:
            with self.attached(program.pid):
                program.do("spawn", "fork", "hold 333")
            self.assertEqual(len(self.traces()), 3)
            self.assertEqual(bytes_under(self.live_stacks(*self.traces()[1:]), "hold_block"), 4444 + 333)
            self.assert_sound()
            # This is the forked child, and then its parent.
            program.do("intact", "leave 0", "intact", "spawn")
            with self.attached(program.pid, "--no-children"):
                program.do("spawn")
            self.assertEqual(len(self.traces()), 1)

    def test_names_earlier_children_and_attaches_to_one(self):
        with self.obedient() as program:
            self.attach_briefly(program.pid)
            program.do("fork")
            (child,) = children_of(program.pid)
            self.assertIn(f"record -p {child}", self.attach_briefly(program.pid).stderr)
            with self.attached(child):
                program.do("hold 55")
            self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 55)

    def test_process_that_is_just_starting(self):
        with running(["env", "env", "env", self.program("obedient")], self.folder) as process:
            self.attach_briefly(process.pid)
            self.assertTrue(Obedient(process).ask("hold 1"))

    def test_ends_with_the_program(self):
        with self.obedient() as program, self.attached(program.pid) as memreel:
            program.do("hold 10")
            program.tell("leave 7")
            self.assertEqual(program.process.wait(), 7)
            memreel.wait()
        self.assert_sound()
        self.assertEqual(len(self.info()["snapshots"]), 1)
        self.assertIn("status 7", self.memreel("info", "t.reel").stdout)

    def test_stop_detaches(self):
        with self.obedient() as program, self.attached(program.pid) as memreel:
            wait_until(
                lambda: self.memreel("mark", "t.reel", "m", status=None).returncode == 0, "it is marked"
            )
            self.memreel("stop", "t.reel")
            self.assertTrue(program.ask("intact"))
            self.assert_sound()
            memreel.wait()

    def test_program_whose_first_recording_was_stopped(self):
        with self.obedient(MEMREEL, "record", "-o", "first.reel", "--") as program:
            (pid,) = [
                child for child in children_of(program.pid) if status_field(child, "Name") == "obedient"
            ]
            self.memreel("stop", "first.reel")
            with self.attached(pid):
                program.do("hold 10", "spawn")
            self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 10 + 4444)
            self.assert_sound()

    def test_snapshot_at_a_crash(self):
        with self.obedient() as program:
            handled = status_field(program.pid, "SigCgt")
            self.attach_briefly(program.pid, "--snapshot", "crash")
            self.assertEqual(status_field(program.pid, "SigCgt"), handled)
            with self.attached(program.pid, "--snapshot", "crash") as memreel:
                os.kill(program.pid, signal.SIGABRT)
                self.assertEqual(program.process.wait(), -signal.SIGABRT)
                memreel.wait()
        self.assertEqual(len(self.info()["snapshots"]), 1)

    def test_program_whose_files_are_gone(self):
        libc = re.search(r"/\S+/libc.so.6", Path("/proc/self/maps").read_text())[0]
        self.shell(f"cp '{self.program('obedient')}' gone; cp {libc} .")
        with running(["./gone"], self.folder, env={"LD_LIBRARY_PATH": str(self.folder)}) as process:
            self.assertEqual(process.stdout.readline(), b"yes\n")
            self.shell("rm gone libc.so.6")
            with self.attached(process.pid):
                process.stdin.write(b"hold 77\n")
                process.stdin.flush()
                self.assertEqual(process.stdout.readline(), b"yes\n")
        self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 77)

    def test_every_hook_is_bound_or_needs_no_binding(self):
        recorder = MEMREEL.parents[1] / "lib/memreel/libmemreel-recorder.so"
        exported = set(re.findall(r" T (\w+)", self.shell(f"nm -D --defined-only '{recorder}'").stdout))
        listed = set(re.findall(r"\w+", (ROOT / "src/recorder/attach/entry_hooks.cpp").read_text()))
        # Other names of hooked functions, and what a program or a runtime looks for only when it starts.
        needless = (
            r"__libc_\w+|cfree|_Exit|\w*memreel_\w+|__asan_\w+|__gmon_start__|mono_\w+|__deregister_frame"
        )
        self.assertEqual({name for name in exported - listed if not re.fullmatch(needless, name)}, set())


class Reach(AttachTest):
    def check_with_children(self, program, pid, **options):
        with self.attached(pid, **options):
            program.do("hold 1000", "spawn", "fork", "hold 20", "leave 0")
        self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 1000 + 4444 + 20)
        self.assert_sound()
        self.assertTrue(program.ask("intact"))
        self.assertEqual(list(Path(f"/proc/{pid}/root/tmp").glob("*-libmemreel-recorder.so")), [])

    @needs_root
    def test_process_of_another_user_who_cannot_read_the_recorder(self):
        with self.obedient(*NOBODY) as program:
            program.do("undumpable")
            self.check_with_children(program, program.pid, memreel=self.copy_of_memreel(0o700))

    @needs_namespaces
    def test_container(self):
        # It has a root of its own, with only /usr from outside.
        script = """mkdir root; mount -t tmpfs none root; cd root; mkdir usr proc tmp old; cp "$0" app
            mount --rbind /usr usr; mount -t proc proc proc; ln -s usr/lib usr/lib64 usr/bin .
            pivot_root . old; umount -l /old; exec /app"""
        with self.obedient(*CONTAINER, "sh", "-ec", script) as program:
            (pid,) = children_of(program.pid)
            self.assertEqual(status_field(pid, "NSpid").split()[-1], "1")
            self.check_with_children(program, pid)

    @needs_root
    @unittest.skipIf(
        run([*NOBODY, *CONTAINER, "--map-root-user", "true"], "/").returncode, "no user namespaces here"
    )
    def test_rootless_container_without_root(self):
        self.folder.chmod(0o777)
        with self.obedient(*NOBODY, *CONTAINER, "--map-root-user") as program:
            (pid,) = children_of(program.pid)
            self.check_with_children(program, pid, launcher=NOBODY, memreel=self.copy_of_memreel(0o755))

    @needs_namespaces
    def test_process_without_proc(self):
        with self.obedient("unshare", "--mount", "sh", "-ec", 'umount -l /proc; exec "$0"') as program:
            self.check_with_children(program, program.pid)


class Refusals(AttachTest):
    def assert_refused(self, pid, pattern, launcher=(), memreel=MEMREEL):
        result = run(
            [*launcher, memreel, "record", "-o", "refused.reel", "-p", str(pid), "--for", "1ms"], self.folder
        )
        self.assertRegex(self.assert_status(result, 2).stderr, f"cannot attach to {pid}: .*{pattern}")

    def test_bad_usage(self):
        for arguments, message in [
            ([], "COMMAND is required, or -p PID"),
            (["-p", "0"], "no process 0"),
            (["-p", "2147483647"], "no such process"),
            (["-p", "2147483647", "--", "true"], "not both"),
            (["-p", "2147483647", "--for", "soon"], "soon"),
            (["--for", "1s", "--", "true"], "only with -p"),
        ]:
            self.assertIn(message, self.memreel("record", *arguments, status=2).stderr)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_thread_stopped_process_and_second_recording(self):
        with self.obedient() as program:
            program.do("park")
            (thread,) = set(os.listdir(f"/proc/{program.pid}/task")) - {str(program.pid)}
            self.assert_refused(thread, f"a thread.*-p {program.pid}")
            os.kill(program.pid, signal.SIGSTOP)
            wait_until(lambda: status_field(program.pid, "State").startswith("T"), "it has stopped")
            self.assert_refused(program.pid, "stopped.*kill -CONT")
            os.kill(program.pid, signal.SIGCONT)
            with self.attached(program.pid):
                self.assert_refused(program.pid, "another memreel.*memreel stop")
                program.do("hold 10")
            self.assertEqual(bytes_under(self.live_stacks(), "hold_block"), 10)

    def test_debugger(self):
        seize = (
            "import ctypes, sys; ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), 0, 0); sys.stdin.read()"
        )
        with self.obedient() as program:
            with running([sys.executable, "-c", seize, str(program.pid)], self.folder) as debugger:
                wait_until(lambda: status_field(program.pid, "TracerPid") != "0", "it is traced")
                self.assert_refused(program.pid, f"debugger.* {debugger.pid} .*detach that")
                finish(debugger)
            self.assertFalse((self.folder / "refused.reel").exists())

    def test_seccomp(self):
        with self.obedient() as program:
            program.do("forbid_reboot")
            # Only a privileged memreel that has no filter itself can read one.
            first = self.attach_briefly(program.pid, status=None)
            if first.returncode != 0:
                self.assertRegex(first.stderr, "seccomp.*--ignore-seccomp")
                self.attach_briefly(program.pid, "--ignore-seccomp")
            program.do("forbid_socket")
            self.assert_refused(
                program.pid, "seccomp filter" + (" forbids socket" if first.returncode == 0 else "")
            )
            program.do("hold 1")

    @needs_root
    def test_permissions(self):
        self.folder.chmod(0o777)
        as_nobody = {"launcher": NOBODY, "memreel": self.copy_of_memreel(0o755)}
        with self.obedient() as program:
            self.assert_refused(program.pid, "another user.*sudo", **as_nobody)
        with self.obedient(*NOBODY) as program:
            program.do("forbid_reboot")
            self.assert_refused(program.pid, "seccomp.*--ignore-seccomp", **as_nobody)
            with self.attached(program.pid, "--ignore-seccomp", **as_nobody):
                program.do("undumpable")
            self.assert_refused(program.pid, "not dumpable.*sudo", **as_nobody)

    def test_no_free_descriptor(self):
        with self.obedient("prlimit", "--nofile=5:64") as program:
            self.assert_refused(program.pid, "limit of 5 open files.*prlimit")
            resource.prlimit(program.pid, resource.RLIMIT_NOFILE, (6, 64))
            self.attach_briefly(program.pid)

    def test_static_program(self):
        self.shell("echo 'int pause(); int main() { pause(); }' | $CC -static -x c - -o static")
        with running(["./static"], self.folder) as process:
            self.assert_refused(process.pid, "linked statically")
