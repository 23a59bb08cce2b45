"""Attaches at length to a program that checks itself, and to real servers under load.

MEMREEL_ROUNDS is the number of attaches to the program, by default 1,000. The other counts follow from it.
"""
import concurrent.futures
import contextlib
import glob
import http.client
import os
import signal
import socket
import threading

from attach_support import JOBS, RARER_JOBS, RESTLESS_JOBS, STORMY_JOBS, AttachTest, children_of, running
from support import bytes_under, finish, parse_folded, run, wait_until

ROUNDS = int(os.environ.get("MEMREEL_ROUNDS", 1000))
SERVER_ROUNDS = max(ROUNDS // 50, 3)
# PostgreSQL refuses to run as root.
AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for_port(port, server):
    def is_open():
        assert server.poll() is None, finish(server)
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    wait_until(is_open, "the server listens")


@contextlib.contextmanager
def load(*clients):
    """Calls each client again and again during the block, and raises what any of them has raised."""
    is_over = threading.Event()

    def repeat(client):
        client()
        while not is_over.is_set():
            client()

    with concurrent.futures.ThreadPoolExecutor(len(clients)) as pool:
        futures = [pool.submit(repeat, client) for client in clients]
        try:
            yield
        finally:
            is_over.set()
        for future in futures:
            future.result()


class Endurance(AttachTest):
    def test_attaches_under_load(self):
        with self.busy(*JOBS, "churn") as busy:
            self.attach_in_rounds(busy, ROUNDS)

    def test_ignored_signals_and_rarer_calls(self):
        with self.busy(*STORMY_JOBS, *RARER_JOBS) as busy:
            self.attach_in_rounds(busy, max(ROUNDS // 5, 3))
            with self.attached(busy.pid, "--snapshot", "every:5ms"):
                for _ in range(max(ROUNDS // 20, 3)):
                    busy.settle()
            self.assert_unharmed(busy)

    def test_threads_that_never_rest(self):
        with self.busy(*RESTLESS_JOBS) as busy:
            self.attach_in_rounds(busy, max(ROUNDS // 10, 3))
        self.kill_at_seeded_calls(RESTLESS_JOBS, range(max(ROUNDS // 50, 2)))

    def test_each_kind_of_thread_alone(self):
        for job in sorted({*JOBS, *RARER_JOBS, "churn", "registers", "device"}):
            with self.subTest(job), self.busy(job) as busy:
                self.attach_in_rounds(busy, max(ROUNDS // 50, 1))

    def test_other_allocators_under_load(self):
        for library in "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so":
            with self.subTest(library), self.busy(*JOBS, "churn", env={"LD_PRELOAD": library}) as busy:
                self.attach_in_rounds(busy, max(ROUNDS // 20, 3))

    def test_memreel_is_killed(self):
        self.kill_at_seeded_calls(JOBS, range(100, 100 + max(ROUNDS // 5, 2)))

    def test_memreel_is_killed_with_one_thread_to_borrow(self):
        for job in "registers", "churn", "sleep", "epoll", "write":
            with self.subTest(job):
                self.kill_at_seeded_calls([job], range(max(ROUNDS // 40, 2)))


class Servers(AttachTest):
    def attach_repeatedly(self, pid, client, function):
        """The client must succeed all along, and the first trace must have allocations under `function`."""
        for number in range(SERVER_ROUNDS):
            with self.attached(pid, *[(), ("--sample", "4k"), ("--snapshot", "none")][number % 3]):
                client()
            self.assertNotRegex(self.said, "could not be hooked|hooks stay|keeps the recorder")
            self.assert_sound()
            if number == 0:
                options = ["--format", "folded", "--metric", "allocated-bytes"]
                exports = [self.memreel("export", trace, *options).stdout for trace in self.traces()]
                self.assertGreater(bytes_under(parse_folded("".join(exports)), function), 0)

    def test_redis(self):
        port = free_port()

        def cli(*words):
            return self.assert_status(run(["redis-cli", "-p", str(port), *words], self.folder), 0).stdout

        def benchmark():
            command = f"redis-benchmark -p {port} -c 4 -n 2000 -r 5000 -d 200 -t set,get,incr,lpush,lpop -q"
            result = self.assert_status(run(command.split(), self.folder), 0)
            self.assertNotIn("rror", result.stdout + result.stderr)

        counted = []

        def count_and_save():
            counted.append(int(cli("incr", "count")))
            cli("bgsave")

        with running(
            ["redis-server", "--port", str(port), "--bind", "127.0.0.1", "--logfile", "log"], self.folder
        ) as server:
            wait_for_port(port, server)
            with load(benchmark, count_and_save):
                self.attach_repeatedly(server.pid, benchmark, "processCommand")
            self.assertEqual(counted, list(range(1, len(counted) + 1)))
            self.assertNotRegex(
                (self.folder / "log").read_text(), "crashed|terminated by signal|saving error"
            )

    def test_nginx(self):
        port = free_port()
        page = os.urandom(300_000)
        self.folder.chmod(0o755)
        (self.folder / "page").write_bytes(page)
        temporary = "".join(
            f"{kind}_temp_path {kind};" for kind in "client_body proxy fastcgi uwsgi scgi".split()
        )
        (self.folder / "nginx.conf").write_text(
            "daemon off; pid pid; error_log log; worker_processes 1; events {}"
            f"http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port}; root .; }} }}"
        )

        def fetch():
            for _ in range(20):
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                    connection.request("GET", "/page")
                    self.assertTrue(connection.getresponse().read() == page)

        with running(
            ["/usr/sbin/nginx", "-p", self.folder, "-c", "nginx.conf", "-e", "log"], self.folder
        ) as server:
            wait_for_port(port, server)
            fetch()
            (worker,) = children_of(server.pid)
            with load(fetch, fetch):
                self.attach_repeatedly(worker, fetch, "ngx_http_")
                self.assertEqual(children_of(server.pid), [worker])

            # The master waits in sigsuspend. At a reload it starts a worker, which is followed.
            def reload():
                before = children_of(server.pid)
                server.send_signal(signal.SIGHUP)
                wait_until(
                    lambda: children_of(server.pid) and before[0] not in children_of(server.pid),
                    "it has reloaded",
                )
                fetch()

            self.attach_repeatedly(server.pid, reload, "ngx_event_accept")
            self.assertEqual((self.folder / "log").read_text(), "")

    def test_postgresql(self):
        port = free_port()
        programs = sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1]
        self.folder.chmod(0o777)

        def tool(name, *arguments):
            connection = ["-h", "127.0.0.1", "-p", str(port), "-U", "tester"]
            return run([f"{programs}/{name}", *connection, *arguments, "postgres"], self.folder)

        def benchmark():
            result = self.assert_status(tool("pgbench", "-n", "-c", "2", "-t", "100"), 0)
            self.assertIn("processed: 200/200", result.stdout)

        initdb = [*AS_USER, f"{programs}/initdb", "-D", "data", "-U", "tester", "-A", "trust", "--no-sync"]
        self.assert_status(run(initdb, self.folder), 0)
        command = [
            *AS_USER,
            f"{programs}/postgres",
            "-D",
            "data",
            "-F",
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
            "-k",
            "",
        ]
        with open(self.folder / "log", "w") as log, running(command, self.folder, stderr=log) as server:
            try:
                wait_until(lambda: tool("psql", "-c", "select 1").returncode == 0, "the server is ready")
                self.assert_status(tool("pgbench", "-i", "-q"), 0)
                with load(benchmark):
                    # Each connection is a new child, which is followed.
                    self.attach_repeatedly(server.pid, benchmark, "PostgresMain")
                    # The checkpointer and its like have been running all along.
                    for child in children_of(server.pid)[:3]:
                        self.attach_briefly(child)
                sums = "select sum(abalance) = (select sum(delta) from pgbench_history) from pgbench_accounts"
                self.assertEqual(tool("psql", "-Atc", sums).stdout, "t\n")
                self.assertNotRegex((self.folder / "log").read_text(), "PANIC|terminated by signal|ERROR")
            finally:
                # Its children leave its process group, so only it can end them.
                server.send_signal(signal.SIGQUIT)
                server.wait()
