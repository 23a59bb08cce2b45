"""Stacks that the recorder guesses, or takes in part from the one before."""
from support import MemreelTest, parse_folded

TURNS = {"left": "0", "right": "1"}


class StackReuse(MemreelTest):
    def test_each_block_has_its_own_path_whether_paths_repeat_or_not(self):
        self.record(self.build("paths.c", "-O2"))
        export = ["export", "t.reel", "--format", "folded", "--at", "end", "--metric"]
        sizes, counts = (
            {tuple(frames): n for frames, n in parse_folded(self.memreel(*export, metric).stdout)}
            for metric in ["bytes", "blocks"]
        )
        self.assertEqual(sum(counts.values()), 150_000)
        self.assertGreater(len(counts), 3000)
        for frames, count in counts.items():
            path = int("1" + "".join(TURNS.get(frame, "") for frame in frames), 2)
            self.assertEqual(sizes[frames], count * path, frames)

    def test_a_recursion_past_the_frame_limit_costs_in_proportion_to_its_depth(self):
        program = self.build("deep_descent.c")
        sizes = []
        for depth in 8000, 24000:
            self.record(program, str(depth))
            self.assertEqual(self.info()["peak_bytes"], 16 * depth)
            sizes.append((self.folder / "t.reel").stat().st_size)
        self.assertLess(sizes[1], 12 * sizes[0])
