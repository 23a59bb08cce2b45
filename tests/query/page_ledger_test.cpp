#include "query/resident/page_ledger.hpp"

#include <gmock/gmock.h>

namespace memreel::test {
namespace {

TEST(PageLedger, CountsEachResidentByteOnce) {
    query::PageLedger ledger({{{0, 3 * kPageSize}, 0}, {{5 * kPageSize, 6 * kPageSize}, 1}}, 2, 3);
    ledger.add_block({0, 96}, 0);
    ledger.add_block({16, 32}, 1);                            // carved from the first
    ledger.add_block({2 * kPageSize, 4 * kPageSize + 8}, 2);  // runs on past the resident pages
    ledger.finish();
    using testing::FieldsAre;
    EXPECT_THAT(ledger.holdings(),
                testing::ElementsAre(FieldsAre(96, kPageSize - 96, 0, 0), FieldsAre(0, 0, 0, 0),
                                     FieldsAre(kPageSize, 0, kPageSize + 8, 0)));
    EXPECT_THAT(ledger.left_to_owners(), testing::ElementsAre(kPageSize, kPageSize));
}

TEST(PageLedger, RoundingIsNotPinnedSpaceAndYieldsToTheNextBlock) {
    query::PageLedger ledger({{{0, 2 * kPageSize}, 0}}, 1, 2);
    ledger.add_block({0, 100}, 0, {0, 1000});
    ledger.add_block({128, 2 * kPageSize - 16}, 1,
                     {64, 3 * kPageSize});  // rounded up into a page that is absent
    ledger.finish();
    using testing::FieldsAre;
    EXPECT_THAT(ledger.holdings(),
                testing::ElementsAre(FieldsAre(100, 0, 0, 28), FieldsAre(2 * kPageSize - 144, 0, 0, 16)));
    EXPECT_THAT(ledger.left_to_owners(), testing::ElementsAre(0));
}

}  // namespace
}  // namespace memreel::test
