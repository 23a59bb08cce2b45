#include "names/origin.hpp"

#include <algorithm>
#include <span>

#include "names/pattern.hpp"
#include "names/short_name.hpp"

namespace memreel::names {
namespace {

// All tables hold patterns for matches_pattern().

// Where package managers put other people's code, be it sources or binaries.
constexpr std::string_view kPackageFolders[] = {
    "^/usr/lib/",      "^/usr/lib64/",   "^/usr/libexec/",    "^/usr/bin/",   "^/usr/sbin/",
    "^/usr/share/",    "^/lib/",         "^/lib64/",          "^/nix/store/", "^/snap/",
    "/.rustup/",       "/registry/src/", "/git/checkouts/",   "/pkg/mod/",    "/site-packages/",
    "/dist-packages/", "/node_modules/", "/vcpkg_installed/", "/vcpkg/",      "/.conan",
    "/_deps/",         "/third_party/",  "/third-party/",     "/thirdparty/", "/ThirdParty/",
    "/3rdparty/",      "/vendor/"};

// By file name, wherever they are installed.
constexpr std::string_view kFoundationModules[] = {
    "^libc.so",      "^libc-2.",         "^libpthread",  "^libdl.so",    "^libdl-",       "^ld-linux",
    "^ld-musl",      "^libstdc++.",      "^libc++",      "^libgcc_s.",   "^libgfortran.", "^libstd-",
    "^libglib-2.0.", "^libgobject-2.0.", "^libQt*Core.", "^libboost_",   "^libabsl_",     "^libprotobuf",
    "^libfmt.",      "^libtbb",          "^lib*phobos",  "^lib*druntime"};
constexpr std::string_view kDependencyModules[] = {"^python3*", "^python$",     "^libpython3",
                                                   "^libjvm.",  "^libcoreclr.", "^libQt"};

// What Mono allocates natively is its own metadata and code, of which the managed caller would say nothing.
constexpr std::string_view kSelfServingModules[] = {"^libmono", "^mono-", "^mono$"};

// A library's templates are compiled into the user's binary, so only their source tells whose they are.
constexpr std::string_view kSystemHeaders[] = {"^/usr/include/", "^/usr/local/include/",
                                               "/sysroot/usr/include/", "/lib/gcc/*/include/",
                                               "/lib/clang/*/include/"};
// For copies of a library inside the user's project or home folder.
constexpr std::string_view kFoundationHeaders[] = {"/boost/*.hpp$", "/boost/*.ipp$", "/absl/*.h$",
                                                   "/QtCore/",      "/glib-2.0/",    "/Eigen/src/",
                                                   "/EASTL/",       "/folly/*.h$"};
// The same libraries and their like by name, which also works without debug information.
constexpr std::string_view kFoundationScopes[] = {"^boost::",
                                                  "^absl::",
                                                  "^folly::",
                                                  "^Eigen::",
                                                  "^eastl::",
                                                  "^fmt::v",
                                                  "^tbb::",
                                                  "^phmap::",
                                                  "^tsl::",
                                                  "^robin_hood::",
                                                  "^ankerl::",
                                                  "^nlohmann::",
                                                  "^google::protobuf::",
                                                  "^QtPrivate::",
                                                  "^QHashPrivate::",
                                                  "^smallvec::",
                                                  "^indexmap::"};
// Qt has no namespace. Where there is a source file, that decides, since a program may have such names too.
constexpr std::string_view kQtContainers[] = {"^QList",
                                              "^QVector::",
                                              "^QVarLengthArray",
                                              "^QVLABase",
                                              "^QHash",
                                              "^QMap",
                                              "^QMulti",
                                              "^QSet::",
                                              "^QQueue::",
                                              "^QStack::",
                                              "^QLinkedList",
                                              "^QCache::",
                                              "^QContiguousCache",
                                              "^QString",
                                              "^QByteArray",
                                              "^QArrayData",
                                              "^QTypedArrayData",
                                              "^QShared*Pointer",
                                              "^QExplicitlySharedDataPointer",
                                              "^QtSharedPointer::"};

// What lies between a language's own code and C.
constexpr std::string_view kRuntimeGlue[] = {
    // Go
    "^runtime.", "^_cgo_", "._Cfunc_", "._cgo_cmalloc", "^crosscall",
    // Mono
    "^[trampoline]$",
    // D
    "^core.*(", "^std.*(", "^rt.*(", "^object.*(", "^_d_",
    // Java, as its perf map has it
    "^Interpreter$", "^StubRoutines", "^* java.*(", "^* javax.*(", "^* jdk.*(", "^* sun.*("};

bool has_match(std::span<const std::string_view> patterns, std::string_view text) {
    return std::ranges::any_of(patterns, [&](std::string_view each) { return matches_pattern(each, text); });
}

}  // namespace

Origin origin_of_module(std::string_view path) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (has_match(kSelfServingModules, name)) return Origin::kOwn;
    if (has_match(kFoundationModules, name)) return Origin::kFoundation;
    return has_match(kDependencyModules, name) || has_match(kPackageFolders, path) ? Origin::kDependency
                                                                                   : Origin::kOwn;
}

Origin origin_of_source(std::string_view function, std::string_view file) {
    if (has_match(kSystemHeaders, file) || has_match(kFoundationHeaders, file) ||
        has_match(kRuntimeGlue, function)) {
        return Origin::kFoundation;
    }
    if (function.find("::") != std::string_view::npos) {
        const std::string name = bare_name(function);
        if (has_match(kFoundationScopes, name) || (file.empty() && has_match(kQtContainers, name)))
            return Origin::kFoundation;
    }
    return has_match(kPackageFolders, file) ? Origin::kDependency : Origin::kOwn;
}

bool is_standard_source(std::string_view file) {
    // rustc's own paths begin with /rustc/HASH, Debian's with /usr/src/rustc-VERSION, and those of an
    // installed copy of the sources have lib/rustlib.
    static constexpr std::string_view kFolders[] = {"/include/c++/",      "library/core/src/",
                                                    "library/alloc/src/", "library/std/src/",
                                                    "/hashbrown*/src/",   "^/rust/deps/"};
    // Before 1.80, rustc gives the line of a macro such as vec! to the function that uses it.
    return has_match(kFolders, file) && !file.ends_with("/macros.rs") && !file.ends_with("/macros/mod.rs");
}

}  // namespace memreel::names
