// What the unwinder's sources find out about a real process: this one.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/auxv.h>

#include <thread>

#include "recorder/fake_stack.hpp"
#include "recorder/linking/first_stack.hpp"
#include "recorder/linking/linkage.hpp"
#include "recorder/linking/module_finder.hpp"
#include "recorder/linking/next.hpp"

namespace memreel::recorder {

// As with a glibc before 2.35.
const Linkage& linkage() {
    static const Linkage kLinkage{
        .libc = &kGlibc,
        .modules = &_r_debug,
        .executable_segments = {reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)},
        .first_stack_pointer = find_first_stack_pointer()};
    return kLinkage;
}

// Nothing here calls on to libc.
Definition find_definition(const char* /*name*/, Among /*among*/) { return {}; }
void* past_patch(void* function) { return function; }

namespace {

TEST(SafeRead, FailsUnlessAllTheBytesCanBeRead) {
    const FakeStacks pages;
    FakeStacks::store(FakeStacks::page(1) - 8, 7);
    FakeStacks::take_away(1);
    uint64_t value = 0;
    EXPECT_TRUE(read_safely(FakeStacks::page(1) - 8, value));
    EXPECT_EQ(value, 7U);
    for (const uint64_t address : {FakeStacks::page(1) - 4, FakeStacks::page(1), uint64_t{0}, UINT64_MAX - 3})
        EXPECT_FALSE(read_safely(address, value)) << address;
}

TEST(OwnStack, IsThatWhichLibcReports) {
    std::thread([] {
        pthread_attr_t attributes;
        void* low = nullptr;
        size_t size = 0;
        size_t guard = 0;
        ASSERT_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_getguardsize(&attributes, &guard);
        pthread_attr_destroy(&attributes);
        const StackBounds own = kGlibc.own_stack();
        // The guard is at least as large as the processor's largest page, whatever libc reports.
        EXPECT_EQ(own.floor, reinterpret_cast<uint64_t>(low) - std::max(guard, ring::kMaxPageBytes));
        EXPECT_EQ(kGlibc.new_stack(pthread_self(), size).top, reinterpret_cast<uint64_t>(low) + size);
        EXPECT_LT(own.top, reinterpret_cast<uint64_t>(low) + size);
        EXPECT_GT(own.top, reinterpret_cast<uint64_t>(__builtin_frame_address(0)));
    }).join();
}

TEST(OwnStack, HoldsTheFramesOfTheFirstThread) {
    const auto frame = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
    EXPECT_LT(kGlibc.own_stack().floor, frame);
    EXPECT_LT(kGlibc.own_stack().top - frame, 1U << 20);
}

TEST(ModuleFinder, AgreesWithTheLoaderOnEveryModule) {
    size_t modules = 0;
    for (const link_map* map = _r_debug.r_map; map != nullptr; map = map->l_next, ++modules) {
        dl_find_object expected;
        ASSERT_EQ(_dl_find_object(map->l_ld, &expected), 0) << map->l_name;
        // The loader's own data may lie apart from its code, and then does not count.
        const void* inside =
            expected.dlfo_eh_frame != nullptr ? expected.dlfo_eh_frame : expected.dlfo_map_start;
        const std::optional<ModuleLocation> found = find_module(reinterpret_cast<uint64_t>(inside));
        ASSERT_TRUE(found) << map->l_name;
        EXPECT_EQ(found->map, map);
        EXPECT_EQ(found->eh_frame_header, reinterpret_cast<uint64_t>(expected.dlfo_eh_frame)) << map->l_name;
    }
    EXPECT_GT(modules, 3U);
    EXPECT_FALSE(find_module(reinterpret_cast<uint64_t>(__builtin_frame_address(0))));
    EXPECT_FALSE(find_module(0));
}

TEST(ModuleFinder, NoticesAnUnload) {
    void* library = dlopen("libBrokenLocale.so.1", RTLD_NOW);
    ASSERT_NE(library, nullptr);
    link_map* map = nullptr;
    ASSERT_EQ(dlinfo(library, RTLD_DI_LINKMAP, &map), 0);
    const auto address = reinterpret_cast<uint64_t>(map->l_ld);
    const ModuleLocation module = find_module(address).value();
    EXPECT_TRUE(is_still_in_module(address, module.map, module.extent));
    dlclose(library);
    EXPECT_FALSE(is_still_in_module(address, module.map, module.extent));
}

}  // namespace
}  // namespace memreel::recorder
