"""Lists the blocks from before an attach in programs that bring their own glibc."""
from release_old_glibc import VERSIONS, building_for, setUpModule  # noqa: F401
from test_old_heap import OldHeapCase


class OtherReleases(OldHeapCase):
    def test_sizes_add_up_to_the_programs_own_sum(self):
        for version in VERSIONS:
            with building_for(version):
                program = self.build("attach/old_heap.c", output=f"old_heap-{version}")
            for arguments in [], ["blocked"]:
                with self.subTest(glibc=version, arguments=arguments):
                    self.check_sums(program, *arguments)

    def test_tunables_change_nothing(self):
        program = self.build("attach/old_heap.c", "-no-pie")
        for tunable in (
            "tcache_count=0",
            "tcache_count=5000",
            "arena_max=1",
            "mxfast=0",
            "hugetlb=1",
            "hugetlb=2",
        ):
            with self.subTest(tunable):
                self.check_sums(program, env={"GLIBC_TUNABLES": f"glibc.malloc.{tunable}"})

    def test_small_heaps_wherever_they_lie(self):
        # One in eight begins where a large heap could.
        program = self.build("attach/old_heap.c")
        for _ in range(24):
            self.check_sums(program, env={"GLIBC_TUNABLES": "glibc.malloc.hugetlb=2"})
