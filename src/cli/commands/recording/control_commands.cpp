// `mark`, `snapshot` and `stop`, which act on a running recording.

#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/control_text.hpp"
#include "cli/text/print_json.hpp"
#include "collector/control/client.hpp"

namespace memreel::cli {
namespace {

using collector::ControlAction;

struct ControlArguments {
    collector::ControlRequest request;
    std::string path;
    bool no_children = false;
    bool json = false;

    Parameter trace() { return positional("TRACE", "A trace of the recording, or its folder", path); }
    Parameter no_children_flag() {
        return flag("--no-children", "Only in this trace's process", no_children);
    }
};

Json outcome_json(const collector::ControlOutcome& outcome, ControlAction action) {
    Json json = Json::object({{"trace", outcome.trace},
                              {"pid", outcome.pid},
                              {"seconds", static_cast<double>(outcome.microseconds) / 1e6},
                              {"failure", outcome.failure.empty() ? Json() : Json(outcome.failure)}});
    if (action == ControlAction::kSnapshot) {
        json.add({{"pause_seconds", static_cast<double>(outcome.pause_microseconds) / 1e6},
                  {"count", outcome.blocks},
                  {"bytes", outcome.bytes}});
    }
    return json;
}

int run_control(const ControlArguments& options) {
    const collector::ControlReply reply = collector::control_recording(
        options.path, options.request,
        options.no_children ? collector::ControlReach::kOneProcess : collector::ControlReach::kUsual);
    const ControlAction action = options.request.action;
    for (const collector::ControlOutcome& outcome : reply.outcomes) {
        if (!outcome.failure.empty()) warn(fmt::format("not in {}: {}", outcome.trace, outcome.failure));
    }
    if (options.json) {
        const auto convert = [&](const collector::ControlOutcome& outcome) {
            return outcome_json(outcome, action);
        };
        print_json(
            Json::object({{"traces", Json::array(reply.outcomes, convert)}, {"unlisted", reply.unlisted}}));
    } else {
        print("{}\n", describe_reply(options.request, reply));
    }
    return kExitSuccess;
}

std::shared_ptr<ControlArguments> arguments_for(ControlAction action) {
    return std::make_shared<ControlArguments>(ControlArguments{.request = {.action = action}});
}

}  // namespace

Command mark_command() {
    auto options = arguments_for(ControlAction::kMark);
    return {
        .name = "mark",
        .summary = "Name this instant in a running recording",
        .examples = {"memreel mark server.reel warm", "memreel growth server.reel --since mark:warm"},
        .parameters =
            {
                options->trace(),
                positional("NAME", "The mark's name", options->request.name),
                options->no_children_flag(),
                json_flag(options->json),
            },
        .run = [options] { return run_control(*options); },
    };
}

Command snapshot_command() {
    auto options = arguments_for(ControlAction::kSnapshot);
    return {
        .name = "snapshot",
        .summary = "Take a snapshot in a running recording, for leaks, holders and waste",
        .examples = {"memreel snapshot server.reel --name noon", "memreel holders server.reel --at noon"},
        .parameters =
            {
                options->trace(),
                option("--name", "NAME", "What --at may call it", options->request.name),
                options->no_children_flag(),
                json_flag(options->json),
            },
        .run = [options] { return run_control(*options); },
    };
}

Command stop_command() {
    auto options = arguments_for(ControlAction::kStop);
    return {
        .name = "stop",
        .summary = "End a running recording, and let its program run on",
        .examples = {"memreel stop server.reel"},
        .parameters = {options->trace(), json_flag(options->json)},
        .run = [options] { return run_control(*options); },
    };
}

}  // namespace memreel::cli
