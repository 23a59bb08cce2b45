"""Debug files from debuginfod's cache and from a server, and the hint where there are none."""
import http.server
import signal
import threading

from support import MEMREEL, MemreelTest, bytes_under, finish, started, wait_until

BUILD_ID = "0123456789abcdef0123456789abcdef01234567"


class Server(http.server.ThreadingHTTPServer):
    """Serves `files` by their paths. While `may_answer` is clear, it says nothing."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {}
        self.requests = []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def handle_error(self, request, client_address):
        """A client may hang up."""


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.may_answer.wait()
        body = self.server.files.get(self.path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Debuginfod(MemreelTest):
    def setUp(self):
        super().setUp()
        self.program = self.build("hold.c", f"-Wl,--build-id=0x{BUILD_ID}")
        self.shell("objcopy --only-keep-debug hold whole.dbg && strip hold")
        self.server = self.enterContext(Server())
        self.server.files[f"/buildid/{BUILD_ID}/debuginfo"] = (self.folder / "whole.dbg").read_bytes()
        threading.Thread(target=self.server.serve_forever, args=[0.02]).start()
        self.addCleanup(self.server.shutdown)
        self.addCleanup(self.server.may_answer.set)
        self.offline = {"DEBUGINFOD_CACHE_PATH": str(self.folder / "cache")}
        self.online = {
            **self.offline,
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server.server_port}",
            "DEBUGINFOD_TIMEOUT": "600",
            "no_proxy": "*",
        }

    def named_bytes(self):
        return bytes_under(self.live_stacks(), "main", "hold_block")

    def test_record_downloads_and_later_needs_only_the_cache(self):
        self.assertIn(
            "downloaded the symbols of hold", self.record(self.program, "100", env=self.online).stderr
        )
        self.assertEqual(self.named_bytes(), 100)
        self.assert_sound()
        self.record(self.program, "200", env=self.offline)
        self.assertEqual(self.named_bytes(), 200)

    def test_symbolize_downloads(self):
        self.record(self.program, "100", env=self.offline)
        self.assertEqual((self.named_bytes(), self.server.requests), (0, []))
        self.memreel("symbolize", "t.reel", env=self.online)
        self.assertEqual(self.named_bytes(), 100)

    def test_a_file_of_another_build_is_not_used(self):
        self.server.files[f"/buildid/{BUILD_ID}/debuginfo"] = self.build(
            "hold.c", output="other"
        ).read_bytes()
        self.record(self.program, "100", env=self.online)
        self.assertEqual(self.named_bytes(), 0)

    def test_a_silent_server_delays_neither_the_program_nor_its_trace(self):
        self.server.may_answer.clear()
        command = [MEMREEL, "record", "-o", "t.reel", "--", self.program, "100"]
        with started(command, self.folder, self.online) as process:
            wait_until(lambda: self.server.requests, "the server is asked")
            self.assert_sound()
            process.send_signal(signal.SIGTERM)
            result = self.assert_status(finish(process), 0)
        self.assertEqual(result.stdout, "held 100\n")
        self.assertIn("interrupted", result.stderr)

    def test_a_missing_client_is_named(self):
        result = self.record(self.program, "100", env={**self.online, "PATH": str(self.folder)})
        self.assertIn("install the package debuginfod", result.stderr)


class Packages(MemreelTest):
    def test_the_package_with_the_symbols_is_named(self):
        self.record("sqlite3", ":memory:", "select 1")
        for command in "report", "symbolize":
            self.assertIn(
                "install libsqlite3-0-dbgsym", " ".join(self.memreel(command, "t.reel").stdout.split())
            )
