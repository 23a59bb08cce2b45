#include "symbols/demangle.hpp"

#include <gtest/gtest.h>

namespace memreel {
namespace {

std::string repeated(std::string_view text, int count) {
    std::string all;
    while (count-- > 0) all += text;
    return all;
}

// Template arguments of which each names the one before twice. `first` is the first one's back-reference.
std::string doubling_arguments(int first) {
    const auto reference = [](int index) {
        constexpr std::string_view kDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
        return std::string{'S', kDigits[index / 36], kDigits[index % 36], '_'};
    };
    std::string arguments = "1BIiiE";
    for (int level = first; level < first + 60; ++level) {
        arguments += reference(first - 1) + "I" + reference(level) + reference(level) + "E";
    }
    return arguments;
}

TEST(Demangle, KnowsCppAndRust) {
    EXPECT_EQ(symbols::demangle("_ZN2ns1fIiEEPvT_"), "ns::f<int>(int)");
    EXPECT_EQ(symbols::demangle("_Z1fIJidEEvDpT_"), "f<int, double>(int, double)");
    EXPECT_EQ(symbols::demangle("_ZN3app4Tree6insert17h0123456789abcdefE"), "app::Tree::insert");
    EXPECT_EQ(symbols::demangle("_RNvNtCs1234_3app4tree6insert"), "app::tree::insert");
    EXPECT_EQ(symbols::demangle("_ZN2ns1fIiEEDTunknownE"), "ns::f<int>");
    for (const char* name : {"main", "i", "_Z", "_Zbad", "_Run"}) EXPECT_EQ(symbols::demangle(name), name);
}

TEST(Demangle, KnowsD) {
    EXPECT_EQ(symbols::demangle("_D3app4Tree6insertMFiZv"), "app.Tree.insert(int)");
    EXPECT_EQ(symbols::demangle("_Dmain"), "D main");
    for (const char* name : {"_DYNAMIC", "_D3"}) EXPECT_EQ(symbols::demangle(name), name);
}

// A newer libiberty reads some of these whole, so only the start is certain.
TEST(Demangle, NamesFunctionsWithConstraints) {
    for (const auto& [name, start] :
         {std::pair("_ZN4game10by_conceptITkSt8integraliEEvT_", "game::by_concept<"),
          std::pair("_ZN4game11by_requiresIiQsr3stdE8integralIT_EEEvS1_", "game::by_requires<"),
          std::pair("_Z4freeITnDaLi2EEvv", "free<"),
          std::pair("_ZNK4PoolI4ItemE3getITkSt8integraliEEvT_", "Pool<Item>::get<"),
          std::pair("_ZZN4game1fITkSt8integraliEEvT_ENKUlvE_clEv", "game::f<")}) {
        EXPECT_TRUE(symbols::demangle(name).starts_with(start)) << symbols::demangle(name);
    }
}

TEST(Demangle, DropsCloneSuffixes) {
    for (const char* name :
         {"f.cold", "f.isra.0", "f.constprop.0.isra.0.cold", "f.llvm.123", "f.part.1", "f.7"}) {
        EXPECT_EQ(symbols::without_clone_suffix(name), "f");
    }
    for (const char* name : {"os.init.0", "main._omp_fn.0", ".cold", "f."}) {
        EXPECT_EQ(symbols::without_clone_suffix(name), name);
    }
}

TEST(Demangle, TakesLongNames) {
    EXPECT_EQ(symbols::demangle("_ZN" + repeated("9namespace", 200) + "1fEv"),
              repeated("namespace::", 200) + "f()");
}

TEST(Demangle, CutsNamesThatExplode) {
    const std::string name = symbols::demangle("_Z1f1AI" + doubling_arguments(1) + "E");
    EXPECT_TRUE(name.starts_with("f(A<B<int, int>, B<B<int, int>, B<int, int> >")) << name.substr(0, 80);
    EXPECT_TRUE(name.ends_with("…"));
    EXPECT_LT(name.size(), 20'000);
}

TEST(Demangle, LeavesNamesThatAreTooComplex) {
    for (const std::string& name :
         {"_Z1f" + repeated("P", 8000) + "i", "_Z1f" + repeated("P", 1'000'000) + "i",
          "_Z1fIiEv" + repeated("1AIRT_E", 1000), "_Z1fDp1AI" + doubling_arguments(1) + "E",
          "_RINvC1a1f" + repeated("R", 8000) + "hE"}) {
        const std::string result = symbols::demangle(name);
        EXPECT_TRUE(result == name || result == "f") << name.substr(0, 40);
    }
}

}  // namespace
}  // namespace memreel
