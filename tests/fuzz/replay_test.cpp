#include <gtest/gtest.h>

#include <filesystem>

#include "base/error.hpp"
#include "fuzz/targets.hpp"
#include "support/scratch_file.hpp"

namespace memreel::fuzz {

void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

namespace {

class Fuzz : public testing::TestWithParam<Target> {};

TEST_P(Fuzz, AcceptsItsSeeds) {
    for (const std::string& seed : GetParam().seeds()) EXPECT_NO_THROW(GetParam().run(seed));
}

TEST_P(Fuzz, AcceptsOrRefusesItsCorpus) {
    size_t inputs = 0;
    for (const auto& entry :
         std::filesystem::directory_iterator(CORPUS / std::filesystem::path(GetParam().name))) {
        SCOPED_TRACE(entry.path());
        const File file(entry.path(), O_RDONLY);
        ++inputs;
        try {
            GetParam().run(file.read_at(0, file.size()));
        } catch (const Error& refusal) {
            EXPECT_STRNE(refusal.what(), "");
        }
    }
    EXPECT_GT(inputs, 0);
}

INSTANTIATE_TEST_SUITE_P(Each, Fuzz, testing::ValuesIn(targets().begin(), targets().end()));

}  // namespace

}  // namespace memreel::fuzz
