#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/format.hpp"
#include "cli/text/print_json.hpp"
#include "store/verify.hpp"

namespace memreel::cli {
namespace {

struct VerifyArguments {
    TraceArgument trace;
    bool json = false;
};

std::vector<std::string> problems_of(const store::Storage& storage, const store::Verification& found) {
    std::vector<std::string> problems;
    for (const store::SectionEntry& section : storage.sections()) {
        const std::string& problem = found.section_problems[section.index];
        if (problem.empty()) continue;
        problems.push_back(fmt::format("section {} ({}, at byte {}) is damaged: {}", section.index,
                                       store::name_of(section.kind), section.offset, problem));
    }
    problems.insert(problems.end(), found.trace_problems.begin(), found.trace_problems.end());
    return problems;
}

void print_as_json(const store::Storage& storage, const store::Verification& found) {
    Json sections = Json::array();
    for (const store::SectionEntry& section : storage.sections()) {
        const std::string& problem = found.section_problems[section.index];
        sections.push(Json::object({{"index", section.index},
                                    {"kind", store::name_of(section.kind)},
                                    {"type", index_of(section.kind)},
                                    {"offset", section.offset},
                                    {"bytes", section.size()},
                                    {"problem", problem.empty() ? Json() : Json(problem)}}));
    }
    print_json(Json::object({{"sound", found.sound()},
                             {"growing", storage.tail().has_writer},
                             {"problems", problems_of(storage, found)},
                             {"sections", sections}}));
}

void print_as_text(const store::Storage& storage, const store::Verification& found) {
    print("{}\n", styled(Style::kBold, fmt::format("{:>7}  {:12} {:>14} {:>12}  State", "Section", "Kind",
                                                   "Offset", "Bytes")));
    for (const store::SectionEntry& section : storage.sections()) {
        print("{:7}  {:12} {:14} {:12}  {}\n", section.index, store::name_of(section.kind), section.offset,
              section.size(),
              found.section_problems[section.index].empty() ? "ok" : styled(Style::kRed, "DAMAGED"));
    }
    const std::string path = printable(storage.path());
    print("\n");
    for (const std::string& problem : problems_of(storage, found)) {
        print("{}: {}\n", path, styled(Style::kRed, printable(problem)));
    }
    if (!found.sound()) return;
    print("{} is sound{}: {}\n", path, storage.tail().has_writer ? " so far, and still being recorded" : "",
          counted(storage.sections().size(), "section"));
}

int run(const VerifyArguments& options) {
    const std::shared_ptr<const store::Storage> storage = options.trace.storage();
    const store::Verification found = store::verify(storage);
    options.json ? print_as_json(*storage, found) : print_as_text(*storage, found);
    return found.sound() ? kExitSuccess : kExitFinding;
}

}  // namespace

Command verify_command() {
    auto options = std::make_shared<VerifyArguments>();
    return {
        .name = "verify",
        .summary = "Check and list every section of a trace; exit with 1 if it is cut or damaged",
        .examples = {"memreel verify app.reel"},
        .parameters = {options->trace.file(), json_flag(options->json), options->trace.logread()},
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
