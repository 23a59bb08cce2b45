#include <gtest/gtest.h>

#include "query/sites/stacks.hpp"
#include "support/trace_builder.hpp"

namespace memreel {
namespace {

struct Code {
    std::string module;
    std::string function;  // empty for no symbol
    std::string file;
};

const std::string kApp = "/home/me/app";
const std::string kLibc = "/lib/x86_64-linux-gnu/libc.so.6";
const std::string kGlib = "/usr/lib/libglib-2.0.so.0";
const std::string kXml = "/usr/lib/libxml2.so.2";

// A trace with one stack, which is given from the outermost frame.
class OneStack {
public:
    explicit OneStack(const std::vector<Code>& calls, std::vector<std::string> wrappers = {}) {
        test::TraceBuilder builder;
        CatalogBuilder& definitions = builder.definitions();
        store::SymbolBatch symbols;
        uint64_t offset = 0;
        for (const Code& code : calls) {
            const FrameId frame = definitions.frame(definitions.module({.path = code.module}), ++offset);
            if (!code.function.empty()) symbols.frames.push_back({frame, {{code.function, code.file, 1}}});
            stack_ = definitions.stack(stack_, frame);
        }
        builder.write_symbols(std::move(symbols));
        trace_ = builder.finish();
        names_.emplace(*trace_, std::move(wrappers));
    }

    std::string site() { return trace_->frames()[names_->allocation_site(stack_).function]; }
    std::string library_call() { return trace_->frames()[names_->library_call(stack_).function]; }
    std::string module_without_symbols() {
        const std::optional<FrameId> frame = names_->unnamed_frame(stack_);
        return frame ? trace_->frames().module_name(trace_->catalog()[*frame].module) : "";
    }

private:
    StackId stack_{};
    std::unique_ptr<store::Trace> trace_;
    std::optional<query::SiteNames> names_;
};

TEST(Sites, AreTheUsersCallOfALibrary) {
    OneStack stack({{kApp, "main"}, {kApp, "load"}, {kXml, "xmlReadFile"}, {kXml, ""}, {kXml, "xmlNewNode"}});
    EXPECT_EQ(stack.site(), "load");
    EXPECT_EQ(stack.library_call(), "xmlReadFile");
    EXPECT_EQ(stack.module_without_symbols(), "");
    EXPECT_EQ(OneStack({{kApp, "main"}, {kXml, "xmlParse"}, {kApp, "on_node"}, {kLibc, "fopen"}}).site(),
              "on_node");
}

TEST(Sites, AreNeverInAContainerThatWasCompiledIntoTheProgram) {
    for (const Code& container : std::vector<Code>{
             {kApp, "insert", "/usr/include/x86_64-linux-gnu/qt5/QtCore/qhash.h"},
             {kApp, "append", "/home/me/Qt/6.5/gcc_64/include/QtCore/qlist.h"},
             {kApp, "QVector<int>::append(int const&)"},
             {kApp, "boost::circular_buffer<int>::set_capacity(unsigned long)"},
             {kApp, "absl::lts_20220623::Cord::Append(char const*)", "/home/me/abseil/absl/strings/cord.cc"},
             {kApp, "finish_grow<Global>", "/rustc/59807616e/library/alloc/src/raw_vec/mod.rs"},
             {kApp, "new_uninitialized", "/rust/deps/hashbrown-0.15.2/src/raw/mod.rs"},
             {kApp, "<app::Id as alloc::string::SpecToString>::spec_to_string"},
             {kApp, "<app::Id as <[_]>::to_vec_in::ConvertVec>::to_vec::<alloc::alloc::Global>"},
             {kApp, "<[app::Id]>::to_vec"},
             {kApp, "serde_json::de::from_str", "/home/me/.cargo/registry/src/x/serde_json-1.0/src/de.rs"},
             {kApp, "main._Cfunc__CMalloc", "_cgo_gotypes.go"},
             {"/opt/app/lib/libQt6Core.so.6", "QString::resize(long long)"},
         }) {
        EXPECT_EQ(OneStack({{kApp, "main"}, {kApp, "fill"}, container}).site(), "fill") << container.function;
    }
}

TEST(Sites, AreInOwnCodeThatOnlyLooksLikeALibrarys) {
    for (const Code& own : std::vector<Code>{
             {kApp, "core::World::load(int)"},
             {kApp, "core::World::load", "/home/me/world.cpp"},
             {kApp, "QListModel::add()", "/home/me/model.cpp"},
             {kApp, "<alloc::string::String as core::convert::From<app::Id>>::from", "/home/me/src/id.rs"},
             {kApp, "app::fill", "/usr/src/rustc-1.63.0/library/alloc/src/macros.rs"},
             {"/usr/local/lib/libmine.so", "mine"},
         }) {
        EXPECT_EQ(OneStack({{kApp, "main"}, own}).site(), own.function);
    }
}

TEST(Sites, OfAnInstalledProgramAreItsInnermostNamedFunction) {
    OneStack stack({{kLibc, "__libc_start_main"},
                    {"/usr/bin/xmllint", "main"},
                    {kXml, "xmlNewNode"},
                    {kXml, ""},
                    {kGlib, "g_malloc"}});
    EXPECT_EQ(stack.site(), "xmlNewNode");
    EXPECT_EQ(stack.module_without_symbols(), "libxml2.so.2");
}

TEST(Sites, GoOnToACallerWithASymbolButNotToTheStartUpCode) {
    OneStack plugin({{kApp, "main"}, {"/home/me/plugin.so", ""}});
    EXPECT_EQ(plugin.site(), "main");
    EXPECT_EQ(plugin.module_without_symbols(), "plugin.so");
    OneStack stripped(
        {{kApp, "_start"}, {kLibc, "__libc_start_main"}, {kApp, ""}, {kApp, ""}, {kLibc, "fopen"}});
    EXPECT_EQ(stripped.site(), "app+0x4");
    EXPECT_EQ(stripped.module_without_symbols(), "app");
}

TEST(Sites, DoNotBlameTheUserForWhatTheRuntimeKeeps) {
    EXPECT_EQ(OneStack({{kApp, "main"}, {kLibc, "puts"}, {kLibc, "_IO_file_doallocate"}}).site(),
              "_IO_file_doallocate");
}

TEST(Sites, FollowTheUsersPatterns) {
    const std::vector<Code> calls = {{kApp, "main"},
                                     {"/home/me/libpool.so", "take", "/home/me/pool/take.c"},
                                     {kXml, "xmlNewNode", "tree.c"}};
    EXPECT_EQ(OneStack(calls).site(), "take");
    for (const char* pattern : {"take", "file:/pool/", "module:libpool"})
        EXPECT_EQ(OneStack(calls, {pattern}).site(), "main") << pattern;
    for (const char* pattern : {"!xml*", "!file:tree.c", "!module:libxml2"})
        EXPECT_EQ(OneStack(calls, {pattern}).site(), "xmlNewNode") << pattern;
}

}  // namespace
}  // namespace memreel
