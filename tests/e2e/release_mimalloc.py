"""Records a program that uses mimalloc 3.4, which is newer than Debian's."""
from support import MemreelTest, bytes_under


class NewMimalloc(MemreelTest):
    def test_its_new_functions_are_seen(self):
        prefix = self.folder / "mimalloc"
        self.shell(f"micromamba create -qy -p '{prefix}' -c conda-forge mimalloc=3.4")
        flags = f"-I'{prefix}/include' -L'{prefix}/lib' -Wl,-rpath,'{prefix}/lib' -lmimalloc"
        self.record(self.build("mimalloc_3.c", flags))
        self.assertEqual(bytes_under(self.live_stacks(), "keeps"), 2**16 - 1)
        self.assertEqual(bytes_under(self.live_stacks(), "releases"), 0)
        self.assert_sound()
