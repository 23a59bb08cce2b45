"""The viewer's server: whom it answers, what it reads, and how large its answers are."""
import contextlib
import http.client
import json
import shutil
import signal
import socket
import urllib.parse
import xml.etree.ElementTree
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from memtrace_format import random_stream
from support import MEMREEL, PROGRAMS, ROOT, TIMEOUT, MemreelTest, finish, started, wait_until


class Client:
    def __init__(self, process):
        self.process = process
        self.url = urllib.parse.urlsplit(process.stdout.readline().decode().strip())

    def send(self, path, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection(self.url.netloc, timeout=TIMEOUT)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def ask(self, route, method="GET", **parameters):
        status, _, body = self.send(
            f"{self.url.path}api/{route}?{urllib.parse.urlencode(parameters)}", method
        )
        assert len(body) < 10**6, f"{route} answered with {len(body)} bytes"
        return status, json.loads(body)

    def get(self, route, method="GET", **parameters):
        status, answer = self.ask(route, method, **parameters)
        assert status == 200, answer
        return answer


class ViewTest(MemreelTest):
    def record_names(self, *arguments):
        shutil.copy(PROGRAMS / "hostile_names.c", self.folder)
        self.shell(f"$CC -I'{ROOT}/include' '{self.folder}/hostile_names.c' -o names")
        self.record("./names", *arguments)

    @contextlib.contextmanager
    def view(self, *arguments):
        with started([MEMREEL, "view", "--no-browser", *arguments], self.folder) as process:
            yield Client(process)
            process.send_signal(signal.SIGTERM)
            self.assert_status(finish(process), 0)

    def test_wrappers_are_the_same_as_on_the_command_line(self):
        self.record(self.build("wrappers.cpp"))
        for flags, largest in [([], "grab_memory"), (["--wrapper", "grab_*"], "load_level")]:
            command = json.loads(self.memreel("tree", "t.reel", "--by=function", "--json", *flags).stdout)
            with self.view("t.reel", *flags) as client:
                tree = client.get("tree", by="function")
                frames = client.get("node")["heaviest"]["frames"]
            self.assertEqual(command["children"][0]["name"], largest)
            self.assertEqual(tree["names"][tree["nodes"][1][1]][1], largest)
            self.assertEqual(next(frame["name"] for frame in frames if not frame["wrapper"]), largest)

    def test_only_the_own_page_with_the_token_is_answered(self):
        self.record("true")
        with self.view("t.reel") as client, self.view("t.reel") as other:
            path, port = client.url.path, client.url.port
            self.assertRegex(path, "^/[0-9a-f]{32}/$")
            sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
            listening = [
                fields[1] for fields in sockets if fields[3] == "0A" and fields[1].endswith(f":{port:04X}")
            ]
            self.assertEqual(listening, [f"0100007F:{port:04X}"])

            status, headers, _ = client.send(path)
            self.assertEqual(status, 200)
            self.assertIn("default-src 'none'; script-src 'self';", headers["Content-Security-Policy"])
            self.assertEqual(client.send(path, Host="localhost:8000", Origin="http://localhost:8000")[0], 200)
            for wrong in ["/", "/main.js", "/api/info", path[:-2] + "/", other.url.path]:
                self.assertEqual(client.send(wrong)[0], 403, wrong)
            for host in ["example.test", f"127.0.0.1.example.test:{port}", "localhost:1@example.test", ""]:
                self.assertEqual(client.send(path + "api/info", Host=host)[0], 403, host)
            for origin in ["http://example.test", "null", "http://127.0.0.1:1"]:
                self.assertEqual(client.send(path + "api/info", Origin=origin)[0], 403, origin)
            self.assertEqual(client.send(path + "../t.reel")[0], 404)
            self.assertEqual(client.ask("rename", trace="t.reel", to="u")[0], 405)

    def test_a_bad_parameter_is_named(self):
        self.record_names()
        cases = {
            "tree": dict(at="soon", by="colour", heap="pol", node="?", columns="0", page="-1", show="some"),
            "timeline": {"columns": "99999", "from": "x", "fine": "yes"},
            "window": dict(address="0xzz", size="0", cells="1e9", colour="red"),
            "stack": dict(id="4000000000"),
            "info": dict(trace="../t.reel"),
        }
        with self.view("t.reel") as client:
            for route, faults in cases.items():
                for name, value in faults.items():
                    status, answer = client.ask(route, **{"address": "10", "size": "1", name: value})
                    self.assertEqual((status, answer["error"].split(":")[0]), (400, name), answer)
            self.assertEqual(client.ask("who"), (400, {"error": "address: this parameter is missing"}))

    def test_sources_come_only_from_the_roots(self):
        self.record_names()
        source = self.folder / "hostile_names.c"
        for name in ["empty", "links", "moved"]:
            (self.folder / name).mkdir()
        (self.folder / "links" / source.name).symlink_to(source)
        shutil.copy(source, self.folder / "moved")

        def shown(*arguments):
            with self.view("t.reel", *arguments) as client:
                self.assertEqual(client.ask("source", file=self.folder / "t.reel")[0], 400)
                self.assertEqual(client.ask("source", file="main")[0], 400)
                return client.get("source", file=source, line=1)["lines"]

        lines = source.read_text().splitlines()
        self.assertEqual(shown(), lines)
        self.assertEqual(shown("--source-root", "moved"), lines)
        self.assertEqual(shown("--source-root", "empty", "--source-root", "links"), [])

    def test_one_file_opens_only_its_own_recording(self):
        self.memreel("record", "-o", "other.reel", "--", "true")
        self.record("sh", "-c", "/bin/true; /bin/true")
        with self.view("t.reel") as client:
            processes = client.get("processes")["processes"]
            self.assertEqual(
                {process["trace"] for process in processes}, {trace.name for trace in self.traces()}
            )
            self.assertEqual(client.ask("info", trace=self.traces()[1].name)[0], 200)
            self.assertEqual(client.ask("info", trace="other.reel")[0], 403)
            self.assertEqual(client.ask("rename", "POST", trace="t.reel", to="u")[0], 400)

    def test_a_folder_is_listed_and_no_rename_leaves_it_or_replaces(self):
        self.record("true")
        traces = self.folder / "traces"
        traces.mkdir()
        whole = (self.folder / "t.reel").read_bytes()
        for name, content in [("a", whole), ("cut", whole[: len(whole) // 2]), ("junk", b"junk")]:
            (traces / f"{name}.reel").write_bytes(content)
        (traces / "link.reel").symlink_to("../t.reel")
        with self.view("traces") as client:
            states = {trace["name"]: trace["state"] for trace in client.get("traces")["traces"]}
            unreadable = {"junk.reel": "unreadable", "link.reel": "unreadable"}
            self.assertEqual(states, {"a.reel": "complete", "cut.reel": "cut short", **unreadable})
            self.assertEqual(client.ask("info", trace="link.reel")[0], 403)
            for name in ["cut", "../out", "", " ", ".hidden", "a\nb", "a\0b"]:
                self.assertEqual(client.ask("rename", "POST", trace="a.reel", to=name)[0], 400, name)
            self.assertEqual(client.get("rename", "POST", trace="a.reel", to=" b c "), {"name": "b c.reel"})
        self.assertEqual((traces / "b c.reel").read_bytes(), whole)

    def test_many_long_names_make_no_large_answer_and_no_byte_is_lost(self):
        self.record_names("3000")
        heap = "<img src=x onerror=console.error(1)>"
        with self.view("t.reel") as client:
            nodes = client.get("tree", by="scope", heap=heap, columns=4096, weight="count")["nodes"]
            root, children = nodes[0], nodes[1:]
            self.assertGreater(root[4], 0)
            self.assertEqual(len(children) + root[4], 3001)
            self.assertEqual(sum(child[2] for child in children) + root[5], 4096 + 3000 * 16)

            pages = [client.get("tree", by="scope", heap=heap, page=page) for page in range(16)]
            self.assertEqual(len({name[0] for page in pages for name in page["names"][1:]}), 3001)
            self.assertEqual(
                sum(mark["count"] for mark in client.get("timeline", columns=2048)["marks"]), 3001
            )
            window = client.get("window", heap=heap, address=0, size=2**63, cells=32768, colour="scope")
            self.assertEqual(window["count"], 3001)

    def test_the_allocation_rate_counts_what_samples_stand_for_and_only_the_chosen_heap(self):
        program = self.build("viewer_corners.cpp", f"-O0 -I'{ROOT}/include'")
        self.memreel("record", "--sample", "4k", "-o", "sampled.reel", "--", program, "churn")
        with self.view("sampled.reel") as client:
            self.assertAlmostEqual(sum(client.get("timeline")["allocations"]), 400_000, delta=60_000)

        # With one column, all but a few chunks are drawn from their summaries.
        self.memreel("record", "-o", "whole.reel", "--", program, "churn")
        with self.view("whole.reel") as client:
            for columns in [1, 500]:
                counts = {
                    heap: sum(client.get("timeline", heap=heap, columns=columns)["allocations"])
                    for heap in ["malloc", "pool"]
                }
                self.assertAlmostEqual(counts["malloc"], 400_000, delta=4000)
                self.assertAlmostEqual(counts["pool"], 4000, delta=400)

    def test_many_clients_at_once_all_get_their_answers(self):
        self.record_names("300")
        with self.view("t.reel") as client, ThreadPoolExecutor(24) as pool:
            times = [f"@{event}" for event in range(20, 500, 10)]
            together = list(pool.map(lambda at: client.get("tree", at=at)["nodes"][0][2], times))
            self.assertEqual(together, [client.get("moment", at=at)["total_bytes"] for at in times])

    def test_a_question_about_an_earlier_run_is_refused(self):
        self.record("true")
        with self.view("t.reel") as client:
            run = client.get("info")["summary"]["run"]
            self.assertEqual(client.ask("tree", run=run)[0], 200)
            self.record("true")
            self.assertEqual(client.ask("tree", run=run)[0], 409)

    def test_a_saved_page_is_small_and_has_source_only_on_request(self):
        self.record_names("3000")
        page = self.memreel("export", "t.reel", "--format", "html").stdout
        self.assertLess(len(page.encode()), 5_000_000)
        self.assertNotIn("<img", page)
        self.assertNotIn("the line that the source view shows", page)
        with_source = self.memreel("export", "t.reel", "--format", "html", "--source-root", ".").stdout
        self.assertIn("the line that the source view shows", with_source)
        refused = self.memreel("export", "t.reel", "--format", "html", "--focus", "main", status=2)
        self.assertIn("cannot be limited", refused.stderr)

    def test_a_flame_graph_is_well_formed_and_has_the_true_widths(self):
        self.record_names("256")
        heap = "<img src=x onerror=console.error(1)>"
        picture = self.memreel("export", "t.reel", "--format", "svg", "--heap", heap).stdout
        boxes = xml.etree.ElementTree.fromstring(picture).findall("{*}g")
        widths = {box.findtext("{*}title"): float(box.find("{*}rect").get("width")) + 1 for box in boxes}
        self.assertEqual(widths["flood: 4.00 KiB, 50.0%"], widths["Everything: 8.00 KiB, 100.0%"] / 2)

    def test_a_flame_graph_says_that_it_leaves_out_children(self):
        for script, has_children in [("/bin/true; /bin/true", True), (":", False)]:
            self.record("sh", "-c", script)
            picture = self.memreel("export", "t.reel", "--format", "svg").stdout
            self.assertEqual("that it started are not counted" in picture, has_children)

    def test_a_running_recording_takes_a_mark_and_stops(self):
        stream, live = random_stream(1, 200)
        with self.view("traces", "--listen", "--listen-port", "0") as client:
            port = int(client.get("traces")["listener"]["address"].split(":")[1])
            with socket.create_connection(("127.0.0.1", port)) as connection:
                connection.sendall(stream.bytes)

                def summary():
                    return next(iter(client.get("traces")["traces"]), {})

                wait_until(lambda: summary().get("events", 0) > 200, "the events have arrived")
                (recording,) = client.get("traces")["listener"]["recordings"]
                trace = recording["trace"]
                self.assertEqual(
                    client.get("moment", trace=trace, at="end")["total_bytes"], sum(live.values())
                )
                self.assertIn(
                    "still being recorded", client.ask("rename", "POST", trace=trace, to="x")[1]["error"]
                )
                client.get("mark", "POST", id=recording["id"], name="here")
                wait_until(lambda: client.get("info", trace=trace)["marks"] == 1, "the mark is there")
                client.get("stop", "POST", id=recording["id"])
                wait_until(lambda: summary()["state"] == "stopped", "the recording has stopped")
                self.assertEqual(client.ask("stop", "POST", id=recording["id"] + 1)[0], 400)
        self.assertEqual([mark["name"] for mark in self.info(f"traces/{trace}")["marks"]], ["here"])

    def test_what_cannot_be_viewed_is_refused_at_once(self):
        self.record("true")
        (self.folder / "junk").write_text("junk")
        for arguments, cause in [
            (["missing.reel"], "missing.reel"),
            (["junk"], "junk"),
            (["t.reel", "--baseline", "junk"], "junk"),
            (["t.reel", "--port", "70000"], "--port"),
            (["t.reel", "--source-root", "nowhere"], "nowhere"),
            (["t.reel", "--listen"], "needs a folder"),
        ]:
            self.assertIn(cause, self.memreel("view", "--no-browser", *arguments, status=2).stderr)
        with self.view("t.reel") as client:
            taken = self.memreel("view", "--no-browser", "t.reel", "--port", str(client.url.port), status=2)
            self.assertIn("is in use: choose another with --port", taken.stderr)
            listening = ["traces", "--listen", "--listen-port", str(client.url.port)]
            taken = self.memreel("view", "--no-browser", *listening, status=2)
            self.assertIn("is in use: choose another with --listen-port", taken.stderr)
