"""`listen`, with MemTrace's clients and with `record --connect`."""
import contextlib
import json
import random
import signal
import socket
import struct
import threading
import time

import memtrace_format as mt
from memtrace_support import MemTraceTest
from support import MEMREEL, TIMEOUT, bytes_under, finish, started, wait_until


class ListenTest(MemTraceTest):
    @contextlib.contextmanager
    def listening(self, *flags, ending=signal.SIGINT):
        """Runs a listener on a free port. Afterwards `self.said` is all that it printed."""
        with started(
            [MEMREEL, "listen", "--dir", "traces", "--port", "0", *flags], self.folder, bufsize=0
        ) as process:
            self.listener = process
            self.address = process.stdout.readline().decode().removeprefix("Listening on ").strip()
            self.assertRegex(self.address, r"^127\.0\.0\.1:\d+$")
            yield
            process.send_signal(ending)
            result = self.assert_status(finish(process), -ending if ending == signal.SIGKILL else 0)
        self.said = result.stdout + result.stderr

    def connect(self, data=b""):
        client = self.enterContext(socket.create_connection(self.address.split(":"), TIMEOUT))
        client.sendall(data)
        return client

    def received(self, pattern="*"):
        return sorted((self.folder / "traces").glob(pattern))

    def wait_for_events(self, pattern, count):
        def has_them(trace):
            result = self.memreel("info", trace, "--json", status=None)
            return result.returncode == 0 and json.loads(result.stdout)["events"] >= count

        wait_until(lambda: any(map(has_them, self.received(pattern))), f"a trace has {count} events")


def named(stream, executable):
    return stream.modules((f"C:\\games\\{executable}.exe", 1 << 32, 4096))


class MemTraceClients(ListenTest):
    def test_of_50_clients_one_killed_and_one_noisy_harm_no_other(self):
        streams = [mt.random_stream(seed, 1500) for seed in range(49)]
        sent = [named(stream, f"game{seed}").end() for seed, (stream, _) in enumerate(streams)]
        sent[48] = sent[48][:-2]
        sent.append(random.Random(1).randbytes(len(sent[0])))
        all_connected = threading.Barrier(len(sent))

        def send(index, client):
            generator = random.Random(index)
            client.sendall(sent[index][:100])
            all_connected.wait(TIMEOUT)
            rest = memoryview(sent[index])[100:]
            while rest:
                rest = rest[slice(client.send(rest[: generator.randint(1, 700)]), None)]
                time.sleep(0)
            if index == 48:
                self.wait_for_events("game48-*", 1504)
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            client.close()

        with self.listening():
            threads = [
                threading.Thread(target=send, args=(index, self.connect())) for index in range(len(sent))
            ]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()

        self.assertEqual(len(self.received()), 49)
        self.assertEqual(self.said.count("was not recorded"), 1, self.said)
        for seed, (_, heaps) in enumerate(streams):
            (trace,) = self.received(f"game{seed}-*.reel")
            self.assertEqual(
                (self.bytes_by("heap", trace), self.info(trace)["complete"]), (heaps, seed != 48)
            )
            self.imported(sent[seed])
            self.assertEqual(self.exported(trace).records, self.exported().records)

    def test_each_ending_signal_finishes_open_traces(self):
        for ending in (signal.SIGINT, signal.SIGTERM):
            stream, heaps = mt.random_stream(1, 500)
            with self.listening(ending=ending):
                self.connect()
                self.connect(named(stream, ending.name).bytes + mt.number(mt.FREE))
            (trace,) = self.received(f"{ending.name}-*")
            self.memreel("verify", trace)
            self.assertEqual((self.bytes_by("heap", trace), self.info(trace)["complete"]), (heaps, False))
            self.assertIn("the listener was stopped", self.said)

    def test_a_client_chooses_no_path(self):
        names = [
            "..\\..\\up",
            "../../up",
            "..",
            ".hidden",
            "-rf",
            "a\0b\n\x1b[2J$(x)",
            "n" * 5000,
            "",
            "same",
            "same",
        ]
        with self.listening():
            for name in names:
                self.connect(named(mt.Stream("Windows"), name).end())
            self.connect(mt.Stream("../platform").end())
        self.assertEqual([path.name for path in self.folder.iterdir()], ["traces"])
        self.assertEqual(len(self.received()), len(names) + 1)
        for trace in self.received():
            self.assertRegex(trace.name, r"^\w[\w.+-]{0,47}-\d{8}-\d{6}(-\d+)?\.reel$")

    def test_a_client_past_the_memory_limit_keeps_its_trace_and_is_still_read(self):
        stream = mt.Stream()
        for block in range(1, 60_000):
            stream.event(mt.ALLOCATE, 0, block << 12, 1)
        with self.listening("--max-memory", "1M"):
            self.connect(stream.bytes + bytes(32 << 20)).close()
        (trace,) = self.received()
        self.assertIn("--max-memory", self.said)
        self.assertIn(self.info(trace)["end_bytes"], range(1000, 50_000))

    def test_clients_past_the_limit_are_not_recorded(self):
        with self.listening("--max-clients", "1"):
            self.connect(mt.Stream().bytes)
            self.wait_for_events("*", 1)
            refused = self.memreel("record", "--connect", self.address, "--", "touch", "ran", status=2)
            self.connect(mt.Stream().end() + bytes(16 << 20))
            self.assertEqual(self.connect().recv(1), b"")
        self.assertIn("--max-clients", refused.stderr)
        self.assertFalse((self.folder / "ran").exists())
        self.assertEqual(len(self.received()), 1)

    def test_unusable_options(self):
        with self.listening():
            port = self.address.split(":")[1]
            self.assertIn("in use", self.memreel("listen", "--port", port, status=2).stderr)
        self.assertIn("--port", self.memreel("listen", "--port", "65536", status=2).stderr)
        (self.folder / "file").touch()
        self.assertIn("folder", self.memreel("listen", "--port", "0", "--dir", "file", status=2).stderr)


class MemreelClients(ListenTest):
    def test_a_recording_arrives_with_its_symbols_and_children(self):
        program = self.build("wrappers.cpp")
        self.record(program)
        with self.listening():
            self.memreel(
                "record", "--connect", self.address, "--", "sh", "-c", f"{program}; exit 7", status=7
            )
        program.unlink()
        (trace,) = self.received("wrappers-*")
        self.assertEqual(self.live_stacks(trace), self.live_stacks("t.reel"))
        self.assertGreater(bytes_under(self.live_stacks(trace), "main"), 0)
        self.assertGreater(len(self.received("*sh-*")), 0)
        for trace in self.received():
            self.memreel("verify", trace)
            self.assertTrue(self.info(trace)["complete"])

    def test_the_program_outlives_the_connection_and_the_received_part_is_readable(self):
        script = "import sys; sys.stdin.read(); x = [bytes(1000) for _ in range(500000)]; print('done')"
        for ending in (signal.SIGKILL, signal.SIGTERM):
            with contextlib.ExitStack() as stack:
                with self.listening(ending=ending):
                    record = [
                        MEMREEL,
                        "record",
                        "--connect",
                        self.address,
                        "--",
                        "/usr/bin/python3",
                        "-c",
                        script,
                    ]
                    recorder = stack.enter_context(started(record, self.folder))
                    self.wait_for_events("*", 100)
                result = self.assert_status(finish(recorder), 0)
            self.assertEqual(result.stdout, "done\n")
            self.assertIn("cannot send the trace", result.stderr)
            (trace,) = self.received()
            self.assertFalse(self.info(trace)["complete"])
            self.assertGreater(self.tree("heap", trace)["bytes"], 0)
            trace.unlink()

    def test_a_wrong_address_shows_before_the_program_runs(self):
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            for address in ("127.0.0.1:%d" % deaf.getsockname()[1], "127.0.0.1:port", ":1"):
                self.assertIn(
                    address,
                    self.memreel("record", "--connect", address, "--", "touch", "ran", status=2).stderr,
                )
        self.assertEqual(list(self.folder.iterdir()), [])
