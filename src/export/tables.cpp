#include "export/tables.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include <map>

#include "export/csv_table.hpp"
#include "export/stable_ids.hpp"
#include "names/short_name.hpp"
#include "query/seek/stay_scan.hpp"
#include "query/sites/frame_filter.hpp"
#include "query/summary/selected_levels.hpp"
#include "query/tree/scopes.hpp"

namespace memreel::exports {
namespace {

using Text = CsvTable::Text;

constexpr size_t kCallersNamed = 4;
constexpr std::string_view kFigureColumns =
    "point,seconds,live_bytes,live_blocks,allocated_bytes,allocations";

// The letter keeps spreadsheets from reading 12e3 as a number.
std::string id_text(char letter, uint64_t id) { return id == 0 ? "" : fmt::format("{}{:016x}", letter, id); }

std::string build_id_of(const store::Trace& trace) {
    const std::span<const Module> modules = trace.frames().modules();
    const auto program = std::ranges::find(modules, trace.process().executable, &Module::path);
    return program == modules.end() ? "" : absl::BytesToHexString(program->build_id);
}

class Tables {
public:
    Tables(const ExportRequest& request, const TableOptions& options)
        : request_(request),
          options_(options),
          trace_(request.trace),
          trace_id_(id_text('t', stable_trace_id(trace_))),
          selected_(trace_, request.selection),
          in_force_(trace_.catalog()) {}

    void write() {
        add_sites();
        CsvTable& totals = open("totals", fmt::format("site_id,{}", kFigureColumns));
        threads_ = &open("threads", fmt::format("site_id,thread,{}", kFigureColumns));
        scopes_ = &open("scopes", fmt::format("site_id,kind,text,{}", kFigureColumns));
        for (uint64_t point = 1; point <= options_.points; ++point) {
            const Ticks time = trace_.first_time() +
                               part_of(trace_.duration() - trace_.first_time(), point, options_.points + 1);
            add_totals(totals, fmt::format("time{}", point), query::at_time(trace_, time).step, time);
            query::report_progress(request_.progress, point, options_.points);
        }
        if (options_.has_at) add_totals(totals, "at", request_.at.step, request_.at.time);
        const query::Moment peak = query::peak_of(trace_, request_.selection);
        const SiteTotal peak_sum = add_totals(totals, "peak", peak.step, peak.time);
        const SiteTotal end_sum = add_totals(totals, "end", query::end_of(trace_).step, trace_.duration());
        if (options_.blocks) add_blocks();
        add_trace(peak_sum, end_sum);
        // `traces` comes last, so a query that joins it never sees part of a trace.
        for (CsvTable& table : tables_) table.commit();
    }

private:
    CsvTable& open(std::string_view name, std::string_view columns) {
        return tables_.emplace_back(fmt::format("{}/{}", options_.folder, name), trace_id_,
                                    fmt::format("trace_id,{}", columns));
    }

    std::string seconds(Ticks time) const { return fmt::format("{:.6f}", trace_.seconds(time)); }

    void add_sites() {
        const Catalog& catalog = trace_.catalog();
        const store::FrameConverter& frames = trace_.frames();
        CsvTable& calls = open("frames", "frame_id,caller_id,depth,function,module,file,line");
        CsvTable& sites = open("sites", "site_id,frame_id,heap,class,function,callers,file,line");
        query::StableNames names(trace_);
        StableIds ids(trace_, [&](uint64_t id, uint64_t caller, uint32_t depth, FrameId frame,
                                  const store::Location& location) {
            calls.add(trace_id_, id_text('f', id), id_text('f', caller), depth,
                      Text{names.of(frame, location)}, Text{frames.module_name(catalog[frame].module)},
                      Text{frames[location.file]}, location.line);
        });
        query::FrameFilter filter(trace_, {});
        const auto name_of = [&](query::FrameFilter::Call call) {
            return names.of(catalog[call.stack].frame, filter.location(call));
        };
        absl::flat_hash_set<uint64_t> known;
        site_ids_.resize(catalog.sites.size());
        for (size_t index = 0; index < site_ids_.size(); ++index) {
            const Site& site = catalog.sites[index];
            if (!request_.selection.contains(static_cast<SiteId>(index))) continue;
            site_ids_[index] = ids.of(site);
            if (!known.insert(site_ids_[index]).second) continue;
            const query::FrameFilter::Call allocation_site = filter.allocation_site(site.stack);
            const bool has_stack = allocation_site.stack != StackId::kEmpty;
            std::vector<std::string> callers;
            for (auto call = filter.caller_of(allocation_site);
                 call.stack != StackId::kEmpty && callers.size() < kCallersNamed;
                 call = filter.caller_of(call)) {
                callers.push_back(names::short_name(name_of(call)));
            }
            const store::Location location = has_stack ? filter.location(allocation_site) : store::Location();
            sites.add(trace_id_, id_text('s', site_ids_[index]), id_text('f', ids.of(site.stack)),
                      Text{catalog.name_of(site.heap)}, Text{catalog[site.class_name]},
                      Text{has_stack ? name_of(allocation_site) : "(no stack)"},
                      Text{absl::StrJoin(callers, " < ")}, Text{frames[location.file]}, location.line);
        }
    }

    // Returns their sum.
    SiteTotal add_totals(CsvTable& table, std::string_view point, Step step, Ticks time) {
        const Catalog& catalog = trace_.catalog();
        const std::vector<SiteTotal> totals = selected_.at(step);
        std::map<uint64_t, SiteTotal> by_site;
        std::map<std::pair<uint64_t, StringId>, SiteTotal> by_thread;
        std::map<std::tuple<uint64_t, StringId, StringId>, SiteTotal> by_scope;
        SiteTotal sum;
        for (size_t index = 0; index < totals.size(); ++index) {
            if (totals[index] == SiteTotal()) continue;
            const Site& site = catalog.sites[index];
            sum += totals[index];
            by_site[site_ids_[index]] += totals[index];
            by_thread[{site_ids_[index], site.thread_name}] += totals[index];
            for (const ScopeId scope : in_force_.of(site.scope))
                by_scope[{site_ids_[index], catalog[scope].kind, catalog[scope].text}] += totals[index];
        }
        const auto add = [&](CsvTable& to, uint64_t site, const SiteTotal& total, auto... labels) {
            to.add(trace_id_, id_text('s', site), Text{catalog[labels]}..., point, seconds(time),
                   total.live_bytes, total.live_blocks, total.allocated_bytes, total.allocations);
        };
        for (const auto& [site, total] : by_site) add(table, site, total);
        for (const auto& [key, total] : by_thread) add(*threads_, key.first, total, key.second);
        for (const auto& [key, total] : by_scope)
            add(*scopes_, std::get<0>(key), total, std::get<1>(key), std::get<2>(key));
        return sum;
    }

    void add_blocks() {
        const Catalog& catalog = trace_.catalog();
        CsvTable& table = open("blocks", "site_id,address,size,begin_seconds,end_seconds,thread,scopes");
        query::StayScan scan(
            trace_,
            {.blocks = {request_.heaps, request_.selection.filter().since},
             .wants = [&](const Block& block) { return request_.selection.contains(block); }},
            request_.progress);
        for (std::span<const query::Stay> stays; !(stays = scan.next_batch()).empty();) {
            for (const query::Stay& stay : stays) {
                const Site& site = catalog[stay.block.site];
                table.add(trace_id_, id_text('s', site_ids_[index_of(stay.block.site)]),
                          fmt::format("{:#x}", stay.block.address), stay.block.size, seconds(stay.begin_time),
                          stay.ended == query::Stay::kEndless ? "" : seconds(stay.end_time),
                          Text{catalog[site.thread_name]}, Text{in_force_.describe(site.scope)});
            }
        }
    }

    void add_trace(const SiteTotal& at_peak, const SiteTotal& at_end) {
        const Process& process = trace_.process();
        open("traces",
             "host,build,command,executable,pid,parent_pid,start_unix_seconds,seconds,complete,sample_bytes,"
             "heap,peak_bytes,end_bytes,allocations")
            .add(trace_id_, Text{options_.host}, Text{options_.build.value_or(build_id_of(trace_))},
                 Text{absl::StrJoin(process.command, " ")}, Text{process.executable}, process.pid,
                 process.parent_pid, process.start_unix_microseconds / 1'000'000, seconds(trace_.duration()),
                 trace_.complete(), process.sample_gap, Text{request_.heaps.name()}, at_peak.live_bytes,
                 at_end.live_bytes, at_end.allocations);
    }

    const ExportRequest& request_;
    const TableOptions& options_;
    const store::Trace& trace_;
    std::string trace_id_;
    std::deque<CsvTable> tables_;
    std::vector<uint64_t> site_ids_;
    query::SelectedTotals selected_;
    query::ScopesInForce in_force_;
    CsvTable* threads_ = nullptr;
    CsvTable* scopes_ = nullptr;
};

}  // namespace

void write_tables(const ExportRequest& request, const TableOptions& options) {
    Tables(request, options).write();
}

}  // namespace memreel::exports
