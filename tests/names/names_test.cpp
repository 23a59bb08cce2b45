#include <fnmatch.h>
#include <gtest/gtest.h>

#include <random>

#include "names/pattern.hpp"
#include "names/short_name.hpp"
#include "names/wrappers.hpp"

namespace memreel {
namespace {

using Cases = std::initializer_list<std::pair<const char*, const char*>>;

void expect_short(Cases cases) {
    for (const auto& [name, expected] : cases) {
        EXPECT_EQ(names::short_name(name), expected) << name;
        EXPECT_EQ(names::short_name(expected), expected);
    }
}

std::string random_text(std::mt19937& random, std::string_view alphabet, size_t max_size) {
    std::string text(random() % (max_size + 1), ' ');
    for (char& c : text) c = alphabet[random() % alphabet.size()];
    return text;
}

TEST(ShortName, DropsWhatIsNotTheName) {
    expect_short({
        {"std::vector<int, std::allocator<int> >::push_back(int const&)", "std::vector<…>::push_back"},
        {"std::pair<int, int> const* ns::make<int>(int&&)", "ns::make"},
        {"unsigned long f<3>(void (*)(int))", "f"},
        {"std::__cxx11::basic_string<char>::size() const &", "std::basic_string<…>::size"},
        {"std::__1::map<int, int>::~map()", "std::map<…>::~map"},
        {"ns::name[abi:cxx11](int) [clone .actor]", "ns::name"},
        {"decltype ({parm#1}->size()) size_of<A>(A*)", "size_of"},
        {"std::enable_if<((1)>(2)), void>::type f<(1)<(2)>(int)", "f"},
        {"void (*pick<int>(int))(char)", "pick"},
        {"non-virtual thunk to A::f(int)", "non-virtual thunk to A::f"},
    });
}

TEST(ShortName, KeepsOperators) {
    expect_short({
        {"A::operator<(A const&) const", "A::operator<"},
        {"bool operator< <int>(A<int>, A<int>)", "operator<"},
        {"std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<<"},
        {"A<int>::operator()(int)", "A<…>::operator()"},
        {"A::operator->() const", "A::operator->"},
        {"A::operator>>=(int)", "A::operator>>="},
        {"A::operator<=>(A const&)", "A::operator<=>"},
        {"operator new[](unsigned long, std::nothrow_t const&)", "operator new[]"},
        {"void* A::operator new<int>(unsigned long)", "A::operator new"},
        {"A::operator unsigned long() const", "A::operator unsigned long"},
        {"Call<&A::operator<>::run()", "Call<…>::run"},
        {"my_operator<int>(int)", "my_operator"},
    });
}

TEST(ShortName, KeepsLambdasAndAnonymousNamespaces) {
    expect_short({
        {"f(int) const::{lambda(std::vector<int>&)#2}::operator()(std::vector<int>&) const",
         "f::{lambda#2}::operator()"},
        {"auto main::{lambda(auto:1)#1}::operator()<int>(int) const", "main::{lambda#1}::operator()"},
        {"main::$_0::operator()() const", "main::$_0::operator()"},
        {"void (anonymous namespace)::f<int>(int)", "(anonymous namespace)::f"},
        {"a::(anonymous namespace)::B::f()", "a::(anonymous namespace)::B::f"},
    });
}

TEST(ShortName, LeavesManagedMethodsAlone) {
    for (const char* name : {"Game/<Run>c__Iterator0:MoveNext ()", "Pool`1<T_REF>:Put (T_REF)",
                             "(wrapper managed-to-native) Native:Leak (int)"}) {
        EXPECT_EQ(names::short_name(name), name);
    }
}

TEST(ShortName, KnowsRust) {
    expect_short({
        {"alloc::vec::Vec<T,A>::push", "alloc::vec::Vec<…>::push"},
        {"<alloc::vec::Vec<T> as core::iter::FromIterator<T>>::from_iter",
         "<alloc::vec::Vec<…> as core::iter::FromIterator<…>>::from_iter"},
        {"<app::Pool<fn(u8) -> u8>>::get::<u8>", "<app::Pool<…>>::get"},
        {"<(A, B) as app::Load>::load", "<(A, B) as app::Load>::load"},
        {"core::fmt::num::<impl core::fmt::Debug for u8>::fmt",
         "core::fmt::num::<impl core::fmt::Debug for u8>::fmt"},
        {"app::run::<u8>::{closure#0}", "app::run<…>::{closure#0}"},
        {"app::main::{{closure}}", "app::main::{{closure}}"},
    });
}

TEST(ShortName, LeavesOtherNames) {
    for (const char* name : {"", "main", "libfoo.so+0x12", "my lib(1)<2>.so+0x1f", "main.(*T).Run",
                             "[no stack]", "(truncated stack)"}) {
        EXPECT_EQ(names::short_name(name), name);
    }
}

TEST(ShortName, SurvivesUnbalancedAndHugeNames) {
    EXPECT_EQ(names::short_name("f" + std::string(1'000'000, '<')), "f");
    EXPECT_EQ(names::short_name("f" + std::string(1'000'000, '(')), "f");
    std::mt19937 random(1);
    for (int round = 0; round < 20'000; ++round) {
        const std::string name = random_text(random, "<>(){}[]:: a*-", 24);
        EXPECT_LE(names::bare_name(name).size(), name.size()) << name;
    }
}

TEST(Wrappers, KnowsLibraries) {
    const names::AllocatorWrappers wrappers;
    for (const char* name : {
             "malloc",
             "strdup",
             "xmalloc",
             "_ZNSt6vectorIundemangled",
             "bfd_xcalloc",
             "operator new[](unsigned long)",
             "Node::operator new(unsigned long)",
             "void std::vector<int>::_M_realloc_insert<int>(int&&)",
             "__gnu_cxx::new_allocator<int>::allocate(unsigned long, void const*)",
             "g_malloc0_n",
             "_PyObject_Malloc",
             "PyMem_RawRealloc",
             "sqlite3DbMallocRawNN",
             "CRYPTO_zalloc",
             "__gnat_malloc",
             "rb_gc_impl_malloc",
             "llvm::SmallVectorBase<unsigned int>::grow_pod(void*, unsigned long, unsigned long)",
             "alloc::raw_vec::RawVec<T,A>::grow_one",
             "<alloc::raw_vec::RawVecInner>::finish_grow",
             "<alloc::string::String as core::clone::Clone>::clone",
             "<T as alloc::string::ToString>::to_string",
             "<[u8]>::to_vec",
             "<app::Counting as core::alloc::global::GlobalAlloc>::alloc",
             "__rust_alloc_zeroed",
         }) {
        EXPECT_TRUE(wrappers.contains(name)) << name;
    }
    EXPECT_TRUE(wrappers.contains("allocate", "/usr/include/c++/12/bits/new_allocator.h"));
}

TEST(Wrappers, LeavesTheProgramsOwnFunctions) {
    const names::AllocatorWrappers wrappers;
    for (const char* name : {
             "",
             "main",
             "via_malloc",
             "kept_realloc",
             "malloc_stress",
             "libc.so.6+0x12",
             "load(std::string const&)",
             "std::vector<int> load<int>()",
             "app::std::f()",
             "stdx::f()",
             "memreel::Store::open()",
             "<app::Tree as core::clone::Clone>::clone",
             "<alloc::vec::Vec<u8> as app::Load>::load",
             "<u8 as app::Load>::load",
             "<app::Tree>::insert",
             "allocate",
         }) {
        EXPECT_FALSE(wrappers.contains(name)) << name;
    }
}

TEST(Wrappers, TakesWholeNamesFromTheUser) {
    const names::AllocatorWrappers wrappers({"grab", "Pool::get", "arena_*", "take(int)", "*Buffer"});
    for (const char* name : {"grab", "void* a::b::grab<int>(int)", "(anonymous namespace)::grab(int)",
                             "mem::Pool<int>::get()", "<app::Pool<u8>>::get", "arena_new", "ns::take(int)"}) {
        EXPECT_TRUE(wrappers.contains(name)) << name;
    }
    for (const char* name : {"grabber", "regrab", "grab::run()", "f(a::grab)", "MyPool::get()", "take(long)",
                             "use(int, Buffer)"}) {
        EXPECT_FALSE(wrappers.contains(name)) << name;
    }
}

TEST(Pattern, AgreesWithFnmatch) {
    std::mt19937 random(1);
    for (int round = 0; round < 20'000; ++round) {
        const std::string body = random_text(random, "ab*", 5);
        const std::string text = random_text(random, "ab", 7);
        const bool at_start = random() % 2 == 0;
        const bool at_end = random() % 2 == 0;
        const std::string pattern = (at_start ? "^" : "") + body + (at_end ? "$" : "");
        const std::string glob = (at_start ? "" : "*") + body + (at_end ? "" : "*");
        ASSERT_EQ(names::matches_pattern(pattern, text), fnmatch(glob.c_str(), text.c_str(), 0) == 0)
            << pattern << " in " << text;
    }
}

TEST(Pattern, DoesNotBacktrack) {
    std::string pattern;
    for (int piece = 0; piece < 100; ++piece) pattern += "a*";
    EXPECT_FALSE(names::matches_pattern(pattern + "b", std::string(100'000, 'a')));
}

}  // namespace
}  // namespace memreel
