#include "base/error.hpp"
#include "base/output_file.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/aot_listing.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
#include "mono/aot_format.hpp"
#include "mono/aot_merge.hpp"
#include "mono/aot_source.hpp"

namespace memreel::cli {
namespace {

struct AotArguments {
    std::optional<std::string> file;
    std::optional<uint64_t> port;
    aot::Filter filter;
    AotLists lists;
    bool all = false;
    bool json = false;
    std::optional<std::string> output;
};

aot::Profile input_of(const AotArguments& options) {
    if (options.file.has_value() == options.port.has_value()) throw Error("give either a FILE or --port");
    if (options.file) {
        if (options.output) refuse_to_overwrite(*options.file, *options.output);
        return aot::load(*options.file);
    }
    if (*options.port == 0 || *options.port > UINT16_MAX)
        throw Error("--port takes 1 to {}, not {}", UINT16_MAX, *options.port);
    return aot::fetch(static_cast<uint16_t>(*options.port));
}

// Opened before the input is read: a process gives its profile only once.
class ProfileOutput {
public:
    explicit ProfileOutput(const std::string& path) : path_(path), file_(path) {
        if (file_.is_terminal()) throw Error("a profile is binary; name a file with -o");
    }

    void write(const aot::Profile& profile) {
        file_.write(aot::encode(profile));
        file_.commit();
        warn(fmt::format("wrote {} to {}", counted(profile.all<aot::Method>().size(), "method"), path_));
    }

private:
    std::string path_;
    OutputFile file_;
};

int show_and_write(const AotArguments& options, bool list_by_default) {
    std::optional<ProfileOutput> output(options.output);
    aot::select({}, options.filter);  // refuses a bad expression, likewise beforehand
    const aot::Profile profile = input_of(options);
    if (output) output->write(aot::filtered(profile, options.filter));
    AotLists lists = options.lists;
    if (options.all || (list_by_default && !lists.any())) lists.modules = lists.types = lists.methods = true;
    if (options.json) {
        print_aot_json(profile, aot::select(profile, options.filter));
    } else if (lists.any()) {
        print_aot_lists(profile, aot::select(profile, options.filter), lists);
    }
    return kExitSuccess;
}

std::vector<Parameter> parameters_of(AotArguments& options, bool needs_output) {
    aot::Filter& filter = options.filter;
    Parameter output =
        option("-o,--output", "OUT", "Write what passes the filters as a profile", options.output);
    output.required = needs_output;
    return {
        positional("FILE", "The profile", options.file),
        option("-p,--port", "N", "Instead of FILE, ask a local process run with --profile=aot:port=N",
               options.port),
        output,
        flag("-d,--modules", "List modules", options.lists.modules),
        flag("-t,--types", "List types", options.lists.types),
        flag("-m,--methods", "List methods", options.lists.methods),
        flag("-a,--all", "List all three", options.all),
        flag("-s,--summary", "Count them", options.lists.summary),
        flag("--json", "Print all three as JSON, with each method's generic arguments", options.json),
        option("--filter-module", "REGEX", "Keep the methods of matching modules", filter.module.keep),
        option("--filter-type", "REGEX", "Keep the methods of matching types", filter.type.keep),
        option("--filter-method", "REGEX", "Keep matching methods", filter.method.keep),
        option("--skip-module", "REGEX", "Drop the methods of matching modules", filter.module.skip),
        option("--skip-type", "REGEX", "Drop the methods of matching types", filter.type.skip),
        option("--skip-method", "REGEX", "Drop matching methods", filter.method.skip),
        option("--skip-count", "N", "Then drop the first N methods", filter.skip_count),
        option("--take-count", "N", "Then keep at most N", filter.take_count),
    };
}

Command show_command() {
    auto options = std::make_shared<AotArguments>();
    return {
        .name = "show",
        .summary = "List a profile's modules, types and methods",
        .examples = {"memreel aot show game.aotprofile --methods --filter-type Enemy",
                     "memreel aot show --port 9999 --summary -o game.aotprofile"},
        .parameters = parameters_of(*options, false),
        .run = [options] { return show_and_write(*options, true); },
    };
}

Command filter_command() {
    auto options = std::make_shared<AotArguments>();
    return {
        .name = "filter",
        .summary = "Write a profile with some of another's methods",
        .examples =
            {"memreel aot filter game.aotprofile -o own.aotprofile --skip-module '^(mscorlib|System)'"},
        .parameters = parameters_of(*options, true),
        .run = [options] { return show_and_write(*options, false); },
    };
}

struct MergeOptions {
    std::vector<std::string> files;
    std::string output;
};

int merge(const MergeOptions& options) {
    std::vector<aot::Profile> profiles;
    for (const std::string& file : options.files) {
        refuse_to_overwrite(file, options.output);
        profiles.push_back(aot::load(file));
    }
    ProfileOutput(options.output).write(aot::merge(profiles));
    return kExitSuccess;
}

Command merge_command() {
    auto options = std::make_shared<MergeOptions>();
    return {
        .name = "merge",
        .summary = "Write a profile with each method of several, in the order of first use",
        .examples = {"memreel aot merge menu.aotprofile level.aotprofile -o game.aotprofile"},
        .parameters = {positional("FILE", "The profiles", options->files),
                       required(option("-o,--output", "OUT", "The merged profile", options->output))},
        .run = [options] { return merge(*options); },
    };
}

}  // namespace

Command aot_command() {
    return {
        .name = "aot",
        .summary = "List, filter and merge Mono AOT profiles",
        .examples = {"memreel aot show game.aotprofile --summary"},
        .subcommands = {show_command(), filter_command(), merge_command()},
    };
}

}  // namespace memreel::cli
