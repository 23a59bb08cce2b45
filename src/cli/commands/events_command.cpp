#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/format.hpp"
#include "cli/text/print_json.hpp"
#include "cli/text/wording.hpp"
#include "query/summary/events.hpp"

namespace memreel::cli {
namespace {

struct EventsArguments {
    TraceArgument trace;
    query::EventsQuestion question;
    uint64_t frames = 1;
    std::vector<std::string> wrappers;
    bool json = false;
};

std::string_view kind_of(const query::Event& event) {
    return query::name_of(event.kind, event.note ? event.note->kind : NoteKind{});
}

bool ends_many_blocks(NoteKind kind) {
    return kind == NoteKind::kHeapReset || kind == NoteKind::kHeapDestroy || kind == NoteKind::kCollection;
}

std::string text_of(const store::Trace& trace, const Note& note) {
    if (note.kind == NoteKind::kAnomaly) return std::string(describe_anomaly(note));
    const bool of_module = note.kind == NoteKind::kModuleLoad || note.kind == NoteKind::kModuleUnload;
    return of_module ? trace.frames().module_name(static_cast<ModuleId>(note.value)) : note.text;
}

Json as_json(const store::Trace& trace, const query::ListedEvent& event) {
    Json json = Json::object({{"event", event.stamp.event},
                              {"seconds", trace.seconds(event.stamp.time)},
                              {"thread", index_of(event.stamp.thread)},
                              {"kind", kind_of(event)}});
    if (event.heap != HeapId::kNone) json.add("heap", trace.catalog().name_of(event.heap));
    if (!event.note) {
        const Block& block = event.begun ? *event.begun : *event.ended;
        json.add("address", format_address(block.address));
        json.add("size", block.size);
    } else if (ends_many_blocks(event.note->kind)) {
        json.add("ended_blocks", event.note->count);
        json.add("ended_bytes", event.note->size);
    } else {
        if (event.note->address != 0 || event.note->size != 0) {
            json.add("address", format_address(event.note->address));
            json.add("size", event.note->size);
        }
        if (const std::string text = text_of(trace, *event.note); !text.empty()) json.add("text", text);
    }
    json.add("stack", query::functions_of(trace, event.stack));
    if (event.ended) {
        json.add(
            "allocated",
            Json::object({{"event", event.origin.event},
                          {"seconds", trace.seconds(event.origin.time)},
                          {"address", format_address(event.ended->address)},
                          {"size", event.ended->size},
                          {"stack", query::functions_of(trace, trace.catalog()[event.ended->site].stack)}}));
    }
    return json;
}

std::string what_happened(const store::Trace& trace, const query::ListedEvent& event) {
    const auto place = [](uint64_t address, uint64_t size) {
        return fmt::format("{} at {}", format_bytes(size), format_address(address));
    };
    std::string what;
    const auto add = [&](const std::string& part) {
        what += (what.empty() || part.empty() ? "" : " ") + part;
    };
    if (!event.note) {
        if (event.ended) add(place(event.ended->address, event.ended->size));
        if (event.ended && event.begun) add("to");
        if (event.begun) add(place(event.begun->address, event.begun->size));
    } else if (const Note& note = *event.note; ends_many_blocks(note.kind)) {
        add(fmt::format("ends {} of {}", counted(note.count, "block"), format_bytes(note.size)));
    } else {
        add(printable(text_of(trace, note)));
        if (note.size != 0) add(place(note.address, note.size));
        if (note.size == 0 && note.address != 0) add("at " + format_address(note.address));
    }
    if (event.heap != HeapId::kNone) {
        add((what.empty() ? "" : "in ") + printable(trace.catalog().name_of(event.heap)));
    }
    return what;
}

void print_event(const store::Trace& trace, query::SiteNames& names, const query::ListedEvent& event,
                 size_t frames) {
    const size_t number_width = std::to_string(trace.events()).size() + 1;
    const auto print_callers = [&](const std::string& line, StackId stack) {
        const std::vector<std::string> callers = describe_callers(trace, names.callers(stack, frames));
        print("{}{}\n", line, callers.empty() ? "" : " by " + styled(Style::kCyan, callers.front()));
        for (size_t i = 1; i < callers.size(); ++i)
            print("{:{}}  from {}\n", "", number_width + 29, callers[i]);
    };
    const Style style = event.begun ? Style::kGreen : event.ended ? Style::kRed : Style::kYellow;
    print_callers(fmt::format("{:>{}} {:12.6f}  {} {}", fmt::format("@{}", event.stamp.event), number_width,
                              trace.seconds(event.stamp.time), styled(style, pad(kind_of(event), 13)),
                              what_happened(trace, event)),
                  event.stack);
    if (!event.ended) return;
    const std::string age = format_seconds(trace.seconds(event.stamp.time - event.origin.time));
    print_callers(fmt::format("{:{}}{}", "", number_width + 29,
                              styled(Style::kDim,
                                     fmt::format("allocated at @{}, {} earlier", event.origin.event, age))),
                  trace.catalog()[event.ended->site].stack);
}

int run(const EventsArguments& options) {
    const OpenedTrace trace(options.trace);
    const query::EventsQuestion& question = options.question;
    query::EventListing listing(trace, question);
    query::SiteNames names(trace, options.wrappers);
    JsonStream json(write_stdout);
    if (options.json) {
        json.open(Json::object(), "events");
    } else {
        print("{}\n\n",
              styled(Style::kBold, fmt::format("Events {} {}", question.backward ? "back from" : "after",
                                               describe_moment(trace, question.at, listing.moment()))));
    }

    const auto next_batch = [&](const query::Progress& progress) { return listing.next_batch(progress); };
    for (std::vector<query::ListedEvent> events;
         !(events = with_progress("Reading events", next_batch)).empty();) {
        for (const query::ListedEvent& event : events)
            options.json ? json.add(as_json(trace, event)) : print_event(trace, names, event, options.frames);
    }

    if (options.json) {
        json.close(dated_if_live(trace, Json::object({{"stopped_at", listing.moment().events}})));
        return kExitSuccess;
    }
    const std::string hint =
        listing.left() == 0
            ? fmt::format("Go on with --at @{}{}", listing.moment().events,
                          question.backward ? " --backward" : "")
            : fmt::format("This is the {} of the trace.", question.backward ? "start" : "end");
    print("{}{}\n", listing.left() == question.count ? "" : "\n", styled(Style::kDim, hint));
    return kExitSuccess;
}

}  // namespace

Command events_command() {
    auto options = std::make_shared<EventsArguments>();
    return {
        .name = "events",
        .summary = "Step through events, forward or backward",
        .examples = {"memreel events app.reel --at mark:load", "memreel events app.reel --at end --backward"},
        .parameters =
            {
                options->trace.file(),
                option("--at", "T", fmt::format("Where to start: {}", kTimeForms), options->question.at),
                option("--count", "N", "How many events", options->question.count),
                flag("--backward", "Go back in time, starting with the event at T",
                     options->question.backward),
                heap_option(options->question.heap),
                option("--frames", "N", "How much of each stack to show", options->frames),
                wrapper_option(options->wrappers),
                json_flag(options->json),
                options->trace.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
