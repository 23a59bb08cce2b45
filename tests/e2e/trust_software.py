"""Large real programs behave as they do alone, with no anomaly and no stack that libgcc disputes."""
import os
import re

from support import MEMREEL, MemreelTest, finish, matching, run, started, wait_until

MULTIPROCESSING = """
import multiprocessing, threading
def square(n): return len(str(n) * n)
if __name__ == "__main__":
    for method in ["fork", "spawn", "forkserver"]:
        with multiprocessing.get_context(method).Pool(2) as pool:
            thread = threading.Thread(target=lambda: print(sum(pool.map(square, range(300)))))
            thread.start()
            thread.join()
"""

NODE = """
const { Worker } = require("worker_threads");
function makeBuffers() { return Array.from({ length: 2000 }, () => Buffer.alloc(10000)); }
globalThis.kept = makeBuffers();
new Worker("require('zlib').gzipSync('x'.repeat(1e6))", { eval: true }).on("exit", console.log);
"""

GIT = """
git init -q repository; cd repository
for i in 1 2 3; do
    seq $i 5000 > file; git add file; git -c user.name=a -c user.email=a@a.invalid commit -qm $i
done
git gc -q; git log --format=%s --stat; cd ..; rm -rf repository
"""

JAVA = """
public class Main {
    public static void main(String[] arguments) {
        System.out.println(java.util.stream.IntStream.range(0, 200000).parallel()
            .mapToObj(Integer::toString).mapToInt(String::length).sum());
    }
}
"""

RUST = """
#[inline(never)]
fn leak_table() { eprintln!("{:p}", vec![1u8; 123456].leak()); }
fn main() {
    leak_table();
    let threads: Vec<_> =
        (0..4).map(|_| std::thread::spawn(|| (0..9999).map(|i| i.to_string()).count())).collect();
    let caught = std::panic::catch_unwind(|| panic!("on purpose")).is_err();
    println!("{} {}", threads.into_iter().map(|t| t.join().unwrap()).sum::<usize>(), caught);
}
"""

CHROMIUM = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --user-data-dir=profile --dump-dom""".split()


class Software(MemreelTest):
    def check(self, *command):
        self.check_output_and_stacks(*command)
        self.assert_sound()

    def check_output_and_stacks(self, *command):
        alone = self.assert_status(run(command, self.folder), 0)
        self.assertTrue(alone.stdout)
        result = self.record(*command, flags=["--check-unwinder"])
        self.assertEqual(result.stdout, alone.stdout)
        self.assert_unwinders_agree(result.stderr, at_least=1000)

    def test_python_with_threads_and_multiprocessing(self):
        (self.folder / "pool.py").write_text(MULTIPROCESSING)
        self.check("/usr/bin/python3", "pool.py")

    def test_node(self):
        self.check("node", "-e", NODE)

    def test_node_with_a_perf_map(self):
        self.record("node", "--perf-basic-prof", "--interpreted-frames-native-stack", "-e", NODE)
        os.unlink(f"/tmp/perf-{self.info()['pid']}.map")
        export = self.memreel("export", "t.reel", "--format", "folded", "--heap", "malloc").stdout
        self.assertRegex(export, r"node::Start.*makeBuffers")

    def test_git_in_a_shell_script(self):
        self.check("sh", "-ec", GIT)

    def test_java(self):
        (self.folder / "Main.java").write_text(JAVA)
        self.check("java", "Main.java")

    def test_rust(self):
        (self.folder / "main.rs").write_text(RUST)
        self.shell("rustc -O -g main.rs")
        self.check("./main")
        self.assertEqual([size for _, size in matching(self.live_stacks(), "main::leak_table")], [123456])

    def test_server_under_load(self):
        server = ["memcached", "-u", "root", "-t", "4", "-l", "127.0.0.1", "-p", "-1"]
        record = [MEMREEL, "record", "-o", "t.reel", "--check-unwinder", "--", *server]
        ports = self.folder / "ports"
        with started(record, self.folder, {"MEMCACHED_PORT_FILENAME": str(ports)}) as memreel:
            wait_until(ports.exists, "the server listens")
            port = re.search(r"TCP INET: (\d+)", ports.read_text())[1]
            load = f"memcslap --servers=127.0.0.1:{port} --concurrency=16 --execute-number=5000"
            self.assertRegex(self.shell(load).stdout, r"set\s+80000 keys")
            memreel.terminate()
            result = self.assert_status(finish(memreel), 0)
        self.assert_unwinders_agree(result.stderr, at_least=100)
        self.assert_sound()

    def test_chromium(self):
        (self.folder / "page.html").write_text("<body><script>document.body.append(6 * 7)</script>")
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.check_output_and_stacks("chromium", *CHROMIUM, *sandbox, (self.folder / "page.html").as_uri())
        # A few of its blocks go through functions that it does not export, and the trace must say so.
        for trace in self.traces():
            info = self.info(trace)
            self.memreel("verify", trace)
            self.assertTrue(info["complete"], trace.name)
            self.assertLessEqual(info["anomalies"], info["events"] / 1000, trace.name)
            if info["anomalies"]:
                self.assertIn("or count as anomalies", " ".join(info["caveats"]), trace.name)


class AgainstValgrind(MemreelTest):
    def compare(self, *command):
        valgrind = ["valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no", "--undef-value-errors=no"]
        summary = run([*valgrind, *command], self.folder).stderr.replace(",", "")
        end_bytes = int(re.search(r"in use at exit: (\d+) bytes", summary)[1])
        allocations = int(re.search(r"total heap usage: (\d+) allocs", summary)[1])
        self.record(*command)
        info = self.info()
        self.assertEqual((info["allocations"], info["end_bytes"]), (allocations, end_bytes))

    def test_sqlite(self):
        self.compare(
            "sqlite3", ":memory:", "select count(distinct value || 'x') from generate_series(1, 20000)"
        )

    def test_sed(self):
        self.shell("seq 20000 > lines")
        self.compare("sed", "-E", r"s/(1+)(2|3)*/\2\1/g", "lines")

    def test_objdump(self):
        self.compare("objdump", "-d", "/bin/ls")
