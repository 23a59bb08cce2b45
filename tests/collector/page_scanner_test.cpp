#include "collector/residency/page_scanner.hpp"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collector/machine.hpp"

namespace memreel {
namespace {

using collector::page_size;

class PageScannerMethods : public testing::TestWithParam<collector::PageScanner::Method> {};

TEST_P(PageScannerMethods, FindWrittenPagesButNotThoseOnlyRead) {
    // Inaccessible ends keep the kernel from joining it to a neighbour.
    auto* const outer =
        static_cast<char*>(mmap(nullptr, 34 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(outer + page_size(), 32 * page_size(), PROT_READ | PROT_WRITE), 0);
    volatile char* const pages = outer + page_size();
    for (const size_t page : {1, 2, 9}) pages[page * page_size()] = 1;
    EXPECT_EQ(pages[20 * page_size()], 0);

    const auto address = [&](size_t page) { return reinterpret_cast<uint64_t>(pages) + page * page_size(); };
    const std::vector<collector::ScannedMapping> mappings =
        collector::PageScanner(getpid(), GetParam()).scan();
    const auto found =
        std::ranges::find(mappings, Range{address(0), address(32)}, &collector::ScannedMapping::range);
    ASSERT_NE(found, mappings.end());
    EXPECT_EQ(found->bytes, 3 * page_size());
    EXPECT_THAT(found->runs,
                testing::ElementsAre(Range{address(1), address(3)}, Range{address(9), address(10)}));
    munmap(outer, 34 * page_size());
}

TEST_P(PageScannerMethods, FindWhatTheLoaderHasRelocated) {
    static const char* const kRelocated = "a pointer that the loader sets, and then protects";
    const Range place = Range::sized(reinterpret_cast<uint64_t>(&kRelocated), 1);
    const std::vector<collector::ScannedMapping> mappings =
        collector::PageScanner(getpid(), GetParam()).scan();
    const auto found =
        std::ranges::find_if(mappings, [&](const auto& one) { return one.range.overlaps(place); });
    ASSERT_NE(found, mappings.end());
    EXPECT_FALSE(found->writable);
    EXPECT_GE(found->relocated_bytes, page_size());
}

TEST(PageStates, AreReadFromTheRollup) {
    EXPECT_EQ(collector::parse_page_states("00400000-7ffd000 ---p 00000000 00:00 0   [rollup]\n"
                                           "Rss:                9000 kB\n"
                                           "Shared_Clean:        100 kB\n"
                                           "Shared_Dirty:         20 kB\n"
                                           "LazyFree:              3 kB\n"
                                           "AnonHugePages:      4096 kB\n"
                                           "ShmemPmdMapped:     2048 kB\n"
                                           "Shared_Hugetlb:     2048 kB\n"
                                           "Swap:                  7 kB\n"
                                           "SwapPss:               5 kB\n"),
              (PageStates{120 << 10, 6 << 20, 3 << 10, 7 << 10}));
}

INSTANTIATE_TEST_SUITE_P(Both, PageScannerMethods,
                         testing::Values(collector::PageScanner::Method::kScan,
                                         collector::PageScanner::Method::kEntries));

}  // namespace
}  // namespace memreel
