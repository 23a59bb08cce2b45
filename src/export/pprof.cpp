#include "export/pprof.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include <protozero/pbf_writer.hpp>

#include "base/text.hpp"
#include "export/gzip_writer.hpp"
#include "export/pprof_drops.hpp"
#include "query/diff/diff.hpp"

namespace memreel::exports {
namespace {

using Message = protozero::pbf_writer;

// The field numbers of profile.proto.
enum ProfileField {
    kSampleType = 1,
    kSample,
    kMapping,
    kLocation,
    kFunction,
    kString,
    kDropFrames,
    kTime = 9,
    kDuration,
    kPeriodType,
    kPeriod,
    kComment
};
enum ValueTypeField { kType = 1, kUnit };
enum SampleField { kLocations = 1, kValues, kLabel };
enum LabelField { kKey = 1, kText };
enum MappingField {
    kStart = 2,
    kLimit,
    kPath = 5,
    kBuildId,
    kHasFunctions,
    kHasFiles,
    kHasLines,
    kHasInlineFrames
};
enum LocationField { kMappingId = 2, kAddress, kLine };
enum LineField { kFunctionId = 1, kLineNumber };
enum FunctionField { kName = 2, kFile = 4 };
constexpr protozero::pbf_tag_type kId = 1;

// Fields may come in any order, so each string, function and location is written when first needed.
class Profile {
public:
    Profile(const store::Trace& trace, OutputFile& out)
        : trace_(trace),
          catalog_(trace.catalog()),
          frames_(trace.frames()),
          gzip_(out),
          written_(catalog_.frames.size() + 1) {
        text("");
    }

    void add_header(const query::Moment& at) {
        add_type(kSampleType, "alloc_objects", "count");
        add_type(kSampleType, "alloc_space", "bytes");
        add_type(kSampleType, "inuse_objects", "count");
        add_type(kSampleType, "inuse_space", "bytes");
        add_type(kPeriodType, "space", "bytes");
        const Process& process = trace_.process();
        const uint64_t command = text(absl::StrJoin(process.command, " "));
        std::string bytes;
        Message profile(bytes);
        profile.add_uint64(kPeriod, std::max<uint64_t>(process.sample_gap, 1));
        profile.add_uint64(kTime, process.start_unix_microseconds * 1000);
        profile.add_uint64(kDuration, static_cast<uint64_t>(std::min(trace_.seconds(at.time) * 1e9, 9e18)));
        profile.add_uint64(kComment, command);
        gzip_.write(bytes);

        // pprof takes the first mapping for the program.
        for (const bool program : {true, false}) {
            for (size_t module = 1; module < frames_.modules().size(); ++module) {
                if ((frames_.modules()[module].path == process.executable) == program) add_mapping(module);
            }
        }
    }

    void add_sample(const Site& site, const SiteTotal& total) {
        stacks_.push_back(site.stack);
        std::vector<uint64_t> locations;
        for (StackId stack = site.stack; stack != StackId::kEmpty; stack = catalog_[stack].caller)
            locations.push_back(location(index_of(catalog_[stack].frame)));
        if (locations.empty()) locations.push_back(location(catalog_.frames.size()));
        const uint64_t values[] = {total.allocations, total.allocated_bytes, total.live_blocks,
                                   total.live_bytes};
        add(kSample, [&](Message& sample) {
            sample.add_packed_uint64(kLocations, locations.begin(), locations.end());
            sample.add_packed_uint64(kValues, std::begin(values), std::end(values));
            for (const auto& [key, value] :
                 {std::pair("heap", catalog_[site.heap].name), std::pair("thread", site.thread_name),
                  std::pair("class", site.class_name)}) {
                if (value == StringId::kEmpty) continue;
                Message label(sample, kLabel);
                label.add_uint64(kKey, text(key));
                label.add_uint64(kText, text(catalog_[value]));
            }
        });
    }

    void finish() {
        std::string bytes;
        Message(bytes).add_uint64(kDropFrames, text(frames_to_drop(trace_, stacks_)));
        gzip_.write(bytes);
        gzip_.finish();
    }

private:
    // `fill` may itself add fields, which then come first.
    template <class Fill>
    void add(ProfileField field, Fill fill) {
        std::string bytes;
        {
            Message profile(bytes);
            Message message(profile, field);
            fill(message);
        }
        gzip_.write(bytes);
    }

    uint64_t text(const std::string& value) {
        const auto [known, added] = strings_.try_emplace(value, strings_.size());
        if (added) {
            std::string bytes;
            Message(bytes).add_string(kString, printable(value));
            gzip_.write(bytes);
        }
        return known->second;
    }

    void add_type(ProfileField field, const char* type, const char* unit) {
        add(field, [&](Message& message) {
            message.add_uint64(kType, text(type));
            message.add_uint64(kUnit, text(unit));
        });
    }

    void add_mapping(size_t index) {
        const Module& module = frames_.modules()[index];
        add(kMapping, [&](Message& mapping) {
            mapping.add_uint64(kId, index);
            mapping.add_uint64(kStart, module.base);
            mapping.add_uint64(kLimit, module.base + module.size);
            mapping.add_uint64(kPath, text(module.path));
            mapping.add_uint64(kBuildId, text(absl::BytesToHexString(module.build_id)));
            // Without these flags, pprof would look for the binary and name the frames itself.
            for (const auto flag : {kHasFunctions, kHasFiles, kHasLines, kHasInlineFrames})
                mapping.add_bool(flag, true);
        });
    }

    // Without a system name, pprof leaves templates and parameters in the name.
    uint64_t function(const store::Location& location) {
        const auto [known, added] =
            functions_.try_emplace({location.function, location.file}, functions_.size() + 1);
        const uint64_t id = known->second;
        if (!added) return id;
        add(kFunction, [&](Message& message) {
            message.add_uint64(kId, id);
            message.add_uint64(
                kName,
                text(location.function == store::NameId::kNone ? "[no stack]" : frames_[location.function]));
            message.add_uint64(kFile, text(frames_[location.file]));
        });
        return id;
    }

    // The index past the last frame stands for no stack.
    uint64_t location(size_t index) {
        if (written_[index]) return index + 1;
        written_[index] = true;
        const bool is_frame = index < catalog_.frames.size();
        const store::Location nowhere;
        const auto chain = is_frame ? frames_.locations(static_cast<FrameId>(index)) : std::span(&nowhere, 1);
        const Frame frame = is_frame ? catalog_.frames[index] : Frame();
        add(kLocation, [&](Message& message) {
            message.add_uint64(kId, index + 1);
            if (frame.module != ModuleId::kNone && index_of(frame.module) < frames_.modules().size()) {
                message.add_uint64(kMappingId, index_of(frame.module));
                message.add_uint64(kAddress, frames_.modules()[index_of(frame.module)].base + frame.offset);
            }
            for (auto at = chain.rbegin(); at != chain.rend(); ++at) {
                Message line(message, kLine);
                line.add_uint64(kFunctionId, function(*at));
                line.add_uint64(kLineNumber, at->line);
            }
        });
        return index + 1;
    }

    const store::Trace& trace_;
    const Catalog& catalog_;
    const store::FrameConverter& frames_;
    GzipWriter gzip_;
    std::vector<bool> written_;
    std::vector<StackId> stacks_;  // of the samples
    absl::flat_hash_map<std::string, uint64_t> strings_;
    absl::flat_hash_map<std::pair<store::NameId, store::NameId>, uint64_t> functions_;
};

}  // namespace

void write_pprof(const ExportRequest& request, OutputFile& out) {
    const std::vector<SiteTotal> totals =
        query::SelectedTotals(request.trace, request.selection, request.progress).at(request.at.step);
    Profile profile(request.trace, out);
    profile.add_header(request.at);
    for (size_t site = 0; site < totals.size(); ++site) {
        if (totals[site] != SiteTotal())
            profile.add_sample(request.trace.catalog().sites[site], totals[site]);
    }
    profile.finish();
}

}  // namespace memreel::exports
