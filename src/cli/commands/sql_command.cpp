#include <iostream>

#include "cli/args/trace_argument.hpp"
#include "cli/commands/commands.hpp"
#include "cli/text/sql_text.hpp"
#include "query/summary/coverage.hpp"

namespace memreel::cli {
namespace {

struct SqlArguments {
    TraceArgument trace;
    std::optional<std::string> query;
    sql::SourceOptions sources;
    bool json = false;
    bool csv = false;
};

std::string query_from_stdin() {
    constexpr size_t kMaxQueryBytes = 1 << 20;
    std::string text(kMaxQueryBytes + 1, '\0');
    std::cin.read(text.data(), static_cast<std::streamsize>(text.size()));
    text.resize(static_cast<size_t>(std::cin.gcount()));
    if (text.size() > kMaxQueryBytes) throw Error("standard input has over 1 MiB, too much for a query");
    return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

void warn_of_what_is_left_out(sql::Sources& sources) {
    const store::Trace& trace = sources.first();
    if (trace.process().sample_gap != 0)
        warn("only the kept blocks have rows; sum(bytes) and sum(weight) are the estimates for all");
    if (!sources.options().children) {
        if (query::has_children(trace))
            warn("other processes were started, which the tables leave out; --children adds them");
        return;
    }
    const query::ProcessFamily& family = sources.family();
    if (family.missing != 0) warn(query::describe_missing(family));
    for (const std::string& problem : family.problems) warn(problem);
    for (const query::ProcessImage& image : std::span(family.images).subspan(1)) {
        if (!image.complete) warn(image.path + " is incomplete");
    }
}

// Nothing is written that would have to be cleaned up, so Ctrl-C simply ends the process.
int run(const SqlArguments& options) {
    if (options.json && options.csv) throw Error("choose one of --json and --csv");
    const RowFormat format = options.json  ? RowFormat::kJson
                             : options.csv ? RowFormat::kCsv
                                           : RowFormat::kTable;
    const OpenedTrace trace(options.trace);
    if (!options.query) {
        print_schema(format);
        return kExitSuccess;
    }

    // The bar would get between the rows.
    std::optional<ProgressBar> bar(std::in_place, "Scanning");
    sql::SourceOptions with_bar = options.sources;
    with_bar.progress = [&](double fraction) { return !bar || (*bar)(fraction); };
    sql::Sources sources(trace, std::move(with_bar));
    sql::Statement statement(sources, *options.query == "-" ? query_from_stdin() : *options.query);
    print_rows(statement, format, [&] {
        bar.reset();
        warn_of_what_is_left_out(sources);
    });
    return kExitSuccess;
}

}  // namespace

Command sql_command() {
    auto options = std::make_shared<SqlArguments>();
    return {
        .name = "sql",
        .summary = "Ask any question in SQL, or list the tables",
        .examples = {"memreel sql app.reel",
                     "memreel sql app.reel \"SELECT function, sum(bytes) FROM blocks('peak') GROUP BY 1 "
                     "ORDER BY 2 DESC\"",
                     "memreel sql app.reel - --csv < question.sql > answer.csv"},
        .parameters =
            {
                options->trace.file(),
                positional("QUERY", "One SELECT in SQLite's dialect; - reads it from standard input",
                           options->query),
                flag("--children",
                     "Cover all that the process started too; the column `process` tells them apart",
                     options->sources.children),
                wrapper_option(options->sources.wrappers),
                flag("--json", "Print an array of objects", options->json),
                flag("--csv", "Print CSV that is safe to open in a spreadsheet", options->csv),
                options->trace.logread(),
            },
        .run = [options] { return run(*options); },
    };
}

}  // namespace memreel::cli
