#include "query/resident/page_ledger.hpp"

#include <gmock/gmock.h>

namespace memreel::test {
namespace {

class PageLedger : public testing::TestWithParam<uint64_t> {};
INSTANTIATE_TEST_SUITE_P(PageSizes, PageLedger, testing::Values(4096, 16384, 65536));

TEST_P(PageLedger, CountsEachResidentByteOnce) {
    const uint64_t page = GetParam();
    query::PageLedger ledger({{{0, 3 * page}, 0}, {{5 * page, 6 * page}, 1}}, 2, 3, page);
    ledger.add_block({0, 96}, 0);
    ledger.add_block({16, 32}, 1);                  // carved from the first
    ledger.add_block({2 * page, 4 * page + 8}, 2);  // runs on past the resident pages
    ledger.finish();
    using testing::FieldsAre;
    EXPECT_THAT(ledger.holdings(), testing::ElementsAre(FieldsAre(96, page - 96, 0, 0), FieldsAre(0, 0, 0, 0),
                                                        FieldsAre(page, 0, page + 8, 0)));
    EXPECT_THAT(ledger.left_to_owners(), testing::ElementsAre(page, page));
}

TEST_P(PageLedger, RoundingIsNotPinnedSpaceAndYieldsToTheNextBlock) {
    const uint64_t page = GetParam();
    query::PageLedger ledger({{{0, 2 * page}, 0}}, 1, 2, page);
    ledger.add_block({0, 100}, 0, {0, 1000});
    ledger.add_block({128, 2 * page - 16}, 1, {64, 3 * page});  // rounded up into a page that is absent
    ledger.finish();
    using testing::FieldsAre;
    EXPECT_THAT(ledger.holdings(),
                testing::ElementsAre(FieldsAre(100, 0, 0, 28), FieldsAre(2 * page - 144, 0, 0, 16)));
    EXPECT_THAT(ledger.left_to_owners(), testing::ElementsAre(0));
}

}  // namespace
}  // namespace memreel::test
