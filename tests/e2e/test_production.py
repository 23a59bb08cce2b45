"""`record --sample` and `--max-size`."""
import json
import math
import statistics

from support import ROOT, MemreelTest, run

GAP = 65536
BYTES = 8_000_000
BLOCKS = {"small_blocks": 200_000, "grown_blocks": 160, "pool_blocks": 8000}
SEEDS = 60


class Sampling(MemreelTest):
    def setUp(self):
        super().setUp()
        self.program = self.build("mixed_sizes.c", f"-I{ROOT}/include")

    def sites(self, seed, *options):
        self.record(self.program, flags=["--sample", "64k", "--sample-seed", str(seed)])
        result = self.memreel("tree", "t.reel", "--json", "--at", "end", "--by", "function", *options)
        self.assertIn("is sampled", result.stderr)
        return {node["name"]: node for node in json.loads(result.stdout)["children"]}

    def test_estimates_are_unbiased_and_within_their_error(self):
        runs = [self.sites(seed) for seed in range(SEEDS)]
        bound = math.sqrt(GAP * BYTES)
        for site, blocks in BLOCKS.items():
            with self.subTest(site):
                sizes = [sites[site]["bytes"] for sites in runs]
                tolerance = 3.5 * bound / math.sqrt(SEEDS)
                self.assertAlmostEqual(statistics.mean(sizes), BYTES, delta=tolerance)
                counts = [sites[site]["count"] for sites in runs]
                self.assertAlmostEqual(statistics.mean(counts), blocks, delta=tolerance / BYTES * blocks)
                self.assertTrue(
                    0.4 * bound < statistics.stdev(sizes) < 1.3 * bound, statistics.stdev(sizes) / bound
                )
                within = [
                    abs(sites[site]["bytes"] - BYTES) <= 2 * sites[site]["error_bytes"] for sites in runs
                ]
                self.assertGreaterEqual(sum(within), 0.85 * SEEDS)
        self.assertEqual(
            {(sites["large_block"]["bytes"], sites["large_block"]["count"]) for sites in runs}, {(BYTES, 1)}
        )

    def test_other_blocks_stay_in_the_recorder_and_every_route_agrees(self):
        totals = self.sites(1)
        self.assert_sound()
        self.assertLess(self.info()["events"], 5000)
        self.assertEqual(self.info()["end_bytes"], sum(node["bytes"] for node in totals.values()))
        self.assertEqual(self.sites(1, "--since", "@1"), totals)

    def test_refuses_what_needs_every_block(self):
        self.sites(1)
        for command in [
            ["who", "t.reel", "0x1000"],
            ["map", "t.reel"],
            ["export", "t.reel", "--format", "mtrace", "-o", "t.mtrace"],
        ]:
            with self.subTest(command[0]):
                self.assertIn("recorded with --sample", self.memreel(*command, status=2).stderr)


class MaxSize(MemreelTest):
    def test_trace_ends_cleanly_and_the_program_runs_on(self):
        command = [self.build("two_phases.c"), "200000", "3000000"]
        expected = run(command, self.folder).stdout
        for limit in [64 << 10, 1 << 20]:
            with self.subTest(limit):
                result = self.record(*command, flags=["--max-size", str(limit)])
                self.assertEqual(result.stdout, expected)
                self.assertIn("--max-size", result.stderr)
                self.assertIn((self.folder / "t.reel").stat().st_size, range(limit // 2, limit + 1))
                self.assert_sound(complete=False)
                self.assertIn("main", self.live_stacks()[0][0])
