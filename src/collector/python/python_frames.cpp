#include "collector/python/python_frames.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace memreel::collector {
namespace {

constexpr size_t kMaxLineTableBytes = 64 << 20;
constexpr off_t kMaxSourceBytes = 16 << 20;
constexpr uint32_t kInterpreterFunction = 0;

// Python keeps a string as code points of 1, 2 or 4 bytes each. A byte of a file's name that is not UTF-8 is
// kept as a surrogate, and becomes that byte again.
std::string utf8_of_python_text(std::string_view characters, uint64_t character_size) {
    if (character_size != 1 && character_size != 2 && character_size != 4) throw_overwritten();
    std::string text;
    text.reserve(characters.size());
    for (; characters.size() >= character_size; characters.remove_prefix(character_size)) {
        uint32_t point = 0;
        std::memcpy(&point, characters.data(), character_size);
        if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
            text += static_cast<char>(point);
            continue;
        }
        const int following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
        text += static_cast<char>(0xff80U >> following | point >> 6 * following);
        for (int left = following; left-- != 0;) text += static_cast<char>(0x80 | (point >> 6 * left & 63));
    }
    return text;
}

// Empty unless it is a regular file that can be read.
std::string read_python_source(uint32_t pid, const std::string& path) {
    // The program may have another root than the collector, or may have ended.
    for (const std::string& each :
         {fmt::format("/proc/{}/{}/{}", pid, path.starts_with('/') ? "root" : "cwd", path), path}) {
        struct stat status {};
        if (stat(each.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > kMaxSourceBytes)
            continue;
        const Descriptor file(open(each.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        std::string source(status.st_size, '\0');
        if (read(file.get(), source.data(), source.size()) == status.st_size) return source;
    }
    return "";
}

}  // namespace

void PythonFrames::add_lines(const RecordView& record) {
    std::string& table = coming_lines_[record.ring] += record.text(1);
    if (table.size() > kMaxLineTableBytes) table.resize(kMaxLineTableBytes);
}

void PythonFrames::describe_code(const RecordView& record) {
    const auto first_line = static_cast<uint32_t>(record[2]);
    const auto format = static_cast<ring::LineFormat>(record[3]);
    size_t field = 6;
    const std::string raw_name = record.take_text(field);
    const std::string raw_file = record.take_text(field);
    Function function{utf8_of_python_text(raw_name, record[4]), utf8_of_python_text(raw_file, record[5]),
                      ring::digest_of_code(raw_name, raw_file)};
    if (format != ring::LineFormat::kLocations && function.name != "<module>")
        function.name = outline_of(function.file).qualified_name(function.name, first_line);

    const auto [known, is_new] =
        function_numbers_.try_emplace({function.name, function.file}, functions_.size());
    if (is_new) functions_.push_back(std::move(function));
    codes_.insert_or_assign(
        record[1],
        Code{known->second, PythonLines(format, std::exchange(coming_lines_[record.ring], {}), first_line)});
}

const SourceOutline& PythonFrames::outline_of(const std::string& file) {
    const auto [known, is_new] = outlines_.try_emplace(file);
    if (is_new) known->second = SourceOutline(read_python_source(code_.pid(), file));
    return known->second;
}

std::optional<FrameId> PythonFrames::frame_of(ring::MixedFrame frame) {
    if (!frame.is_python()) {
        // With -X perf, Python calls each function through generated code of that function's name.
        return code_.is_generated_as("py::", frame.address) ? std::nullopt : code_.frame_at(frame.address);
    }
    if (frame == ring::MixedFrame::interpreter()) return frame_at({kInterpreterFunction, 0});
    const auto code = codes_.find(frame.address);
    if (code == codes_.end()) throw_overwritten();
    return frame_at({code->second.function, code->second.lines.line_at(frame.offset())});
}

FrameId PythonFrames::frame_at(Line line) {
    const auto [known, is_new] = frames_.try_emplace({line.function, line.line});
    if (!is_new) return known->second;
    if (module_ == ModuleId::kNone)
        module_ = definitions_.module({.path = "[python]", .kind = ModuleKind::kPython});
    lines_.push_back(line);
    known->second = definitions_.frame(module_, lines_.size());
    const Function& function = functions_[line.function];
    code_.name_frame(known->second, {function.name, function.file, line.line});
    return known->second;
}

const PythonFrames::Line* PythonFrames::line_of(FrameId frame) const {
    const auto [module, offset] = definitions_.catalog()[frame];
    if (module_ == ModuleId::kNone || module != module_) return nullptr;
    const Line& line = lines_[offset - 1];
    return line.function != kInterpreterFunction ? &line : nullptr;
}

std::optional<ring::Word> PythonFrames::digest_of(StackId stack) const {
    const Catalog& catalog = definitions_.catalog();
    ring::Word digest = 0;
    for (; stack != StackId::kEmpty; stack = catalog[stack].caller) {
        if (catalog[stack].frame == FrameId::kTruncated) return std::nullopt;
        if (const Line* line = line_of(catalog[stack].frame))
            digest = ring::add_to_digest(digest,
                                         ring::add_to_digest(functions_[line->function].digest, line->line));
    }
    return digest;
}

std::string PythonFrames::describe(StackId stack) const {
    const Catalog& catalog = definitions_.catalog();
    for (; stack != StackId::kEmpty; stack = catalog[stack].caller) {
        if (const Line* line = line_of(catalog[stack].frame)) {
            const Function& function = functions_[line->function];
            return fmt::format("{} at {}:{}", function.name, function.file, line->line);
        }
    }
    return "no Python frame";
}

}  // namespace memreel::collector
