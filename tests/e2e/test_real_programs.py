"""Real programs give their usual output, a sound trace, and the same stacks as libgcc's unwinder."""
from support import MemreelTest, matching

THREADS = """
import json, sqlite3, threading, zlib
sizes = []
def work():
    text = json.dumps([{"id": i, "name": str(i)} for i in range(3000)]).encode()
    sizes.append(len(json.loads(zlib.decompress(zlib.compress(text)))))
threads = [threading.Thread(target=work) for _ in range(4)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(sum(sizes))
"""

QUERY = """
CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
SELECT printf('name-%d', i % 500) AS name FROM n;
CREATE INDEX by_name ON t(name);
SELECT count(DISTINCT upper(name)) FROM t;
"""

SOURCE = """
#include <vector>
int main() { return std::vector<int>(9).size(); }
"""

SCRIPT = """
trap 'total=$((total + 1000))' USR1
for i in {1..10}; do total=$((total + $(echo $i | cat))); done
kill -USR1 $$
echo $total
"""


class RealPrograms(MemreelTest):
    def check(self, command, stdout, function, **options):
        result = self.record(*command, flags=["--check-unwinder"], **options)
        self.assertEqual(result.stdout, stdout)
        self.assert_unwinders_agree(result.stderr, at_least=1000)
        self.assert_sound()
        self.assertTrue(matching(self.live_stacks(), function), f"no stack has {function}")

    def test_python_with_threads(self):
        command = ["/usr/bin/python3", "-c", THREADS]
        self.check(command, "12000\n", "<module>", env={"PYTHONMALLOC": "malloc"})

    def test_sqlite(self):
        self.check(["sqlite3", ":memory:", QUERY], "500\n", "__libc_start_main")

    def test_clang(self):
        self.check(["clang++", "-O1", "-x", "c++", "-", "-o", "made"], "", "llvm::", stdin=SOURCE)
        self.shell("./made && exit 1 || test $? = 9")

    def test_bash(self):
        self.check(["bash", "-c", SCRIPT], "1055\n", "execute_command")
