"""Sites, stacks and symbols with real libraries, compilers and runtimes."""
import json
import os
import re

from support import PROGRAMS, MemreelTest, bytes_under, matching

SITES = PROGRAMS / "sites"


class SitesTest(MemreelTest):
    def large_sites(self):
        """The functions that name the sites of over 100 kB at the end."""
        report = json.loads(self.memreel("report", "t.reel", "--json", "--top", "50").stdout)
        return {site["function"] for site in report["at_end"]["sites"] if site["bytes"] > 100_000}


class Containers(SitesTest):
    def test_qt_boost_abseil_and_glib(self):
        libraries = "$(pkg-config --cflags --libs Qt5Core glib-2.0 absl_btree absl_strings)"
        for flags in "-O2 -g", "-O0 -g0", "-O2 -g1":
            with self.subTest(flags):
                self.record(self.build("sites/containers.cpp", f"{flags} -fPIC {libraries}"))
                sites = self.large_sites()
                self.assertEqual(
                    (len(sites), [site for site in sites if not site.startswith("fill_")]), (9, [])
                )

    def test_rust(self):
        v0 = "-C symbol-mangling-version=v0"
        for flags in "-g", "-O", "-O -C debuginfo=1", f"-O -g {v0}", v0, "-O -g -C split-debuginfo=packed":
            with self.subTest(flags):
                # Debian 12's rustc has split-debuginfo only as an unstable option.
                self.shell(
                    f"RUSTC_BOOTSTRAP=1 rustc -Z unstable-options {flags} {SITES}/containers.rs -o prog"
                )
                self.record("./prog")
                sites = {re.sub("^containers::|(::)?<.*>$", "", site) or site for site in self.large_sites()}
                sites.discard("keep")
                # Where it is not inlined away, the program's Display is the innermost of its functions.
                sites = {"fill_strings" if "Display" in site or site == "fmt" else site for site in sites}
                self.assertEqual(
                    sites, {"fill_vector", "fill_hash_set", "fill_tree", "fill_copies", "fill_strings"}
                )


class Runtimes(SitesTest):
    def test_cgo_leads_into_its_go_callers(self):
        for flags in "", "-ldflags=-w":
            with self.subTest(flags):
                self.shell(f"CC=gcc GOPROXY=off go build {flags} -o prog {SITES}/cgo_caller.go")
                self.record("./prog")
                stacks = self.live_stacks()
                ((frames, size),) = matching(stacks, "main.main", "main.loadTable")
                self.assertEqual((frames[0].removesuffix(".abi0"), size), ("runtime.goexit", 4321))
                self.assertEqual(bytes_under(stacks, "main.decode", "open_codec"), 1234)
                by_function = self.memreel("tree", "t.reel", "--by", "function", "--at", "end").stdout
                self.assertIn("main.loadTable", by_function)

    def test_java_with_a_map_that_is_written_at_exit(self):
        self.shell(f"javac -d . {SITES}/Streams.java")
        flags = ["-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
        # With -Xbatch the program waits for the compiler, so a slow machine changes nothing.
        self.record("java", *flags, "-Xbatch", "-cp", ".", "Streams")
        os.unlink(f"/tmp/perf-{self.info()['pid']}.map")
        stacks = self.live_stacks()
        self.assertGreater(bytes_under(stacks, "JavaMain", "openStream", "Inflater_init"), 100_000_000)
        self.assertIn("void Streams.openStream()", self.large_sites())

    def test_the_perf_map_of_a_container(self):
        # The new /tmp gets a copy of the recorder, which may lie under the old one.
        script = (
            'mkdir -p new/tmp "new${LD_PRELOAD%/*}" && cp "$LD_PRELOAD" "new$LD_PRELOAD" && '
            'cp "$0" new/tmp/prog && mount --bind new/tmp /tmp && exec /tmp/prog "$@"'
        )
        container = ["unshare", "--map-root-user", "--pid", "--fork", "--mount", "sh", "-c", script]
        result = self.record(*container, self.build("generated_code.c"), "framed", "late", "tick")
        self.assertEqual(result.stdout, "/tmp/perf-1.map\n")
        ((frames, _),) = matching(self.live_stacks(), "called_back")
        self.assertEqual(frames[-4:], ["main", "enters", "tick", "called_back"])


class Constraints(SitesTest):
    def test_a_function_with_a_concept_has_a_name_with_and_without_dwarf(self):
        (self.folder / "main.cpp").write_text(
            "#include <concepts>\n"
            "namespace game { template <std::integral T> char* load(T size) { return new char[size]; } }\n"
            "int main() { game::load(200000); }\n"
        )
        for flags in "-g", "-g0":
            self.shell(f"clang++-22 -std=c++20 {flags} main.cpp -o prog")
            self.record("./prog")
            (site,) = self.large_sites()
            self.assertRegex(site, "^game::load<")
