#include "mono/aot_format.hpp"

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstring>

#include "base/error.hpp"

namespace memreel::aot {
namespace {

constexpr int32_t kVersion = 0x00010000;
constexpr uint8_t kClassTag = 0x12;
constexpr int32_t kNoInstance = -1;

// A record's kind in the file is its index in the variant Body, plus one.
enum class Kind : uint8_t { kEnd, kModule, kType, kInstance, kMethod };
constexpr std::array<std::string_view, 5> kKindNames = {"end", "module", "type", "generic instance",
                                                        "method"};

Kind kind_of(const Body& body) { return static_cast<Kind>(body.index() + 1); }
std::string_view name_of(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

class Decoder {
public:
    Decoder(std::string_view bytes, std::string_view source) : bytes_(bytes), source_(source) {}

    Profile decode() && {
        read_header();
        for (;;) {
            const uint8_t kind = byte("a record or the end record");
            if (kind >= kKindNames.size()) throw fault(fmt::format("unknown record kind {}", kind));
            const int32_t id = number("the record's id");
            if (Kind{kind} == Kind::kEnd) return std::move(profile_);
            if (indexes_.contains(id)) throw fault(fmt::format("duplicate id {}", id));
            Body body = read_body(Kind{kind});
            indexes_[id] = static_cast<Index>(profile_.records.size());
            profile_.records.push_back({id, std::move(body)});
        }
    }

private:
    Error fault(std::string_view cause) const { return Error("{}: offset {}: {}", source_, field_, cause); }

    void read_header() {
        if (!kMagic.starts_with(bytes_.substr(0, kMagic.size()))) {
            throw fault(bytes_.starts_with("#VER:")
                            ? "wrong magic: this is Mono's old text format; record the profile again"
                            : "wrong magic: a Mono AOT profile starts with AOTPROFILE");
        }
        take(kMagic.size(), "the magic");
        if (const auto version = static_cast<uint32_t>(number("the version")); version != kVersion)
            throw fault(
                fmt::format("unsupported version {}.{}; only 1.0 is known", version >> 16, version & 0xffff));
    }

    // The elements of a braced list are evaluated from left to right, so the fields are read in the file's
    // order.
    Body read_body(Kind kind) {
        if (kind == Kind::kModule) return Module{text("the module's name"), text("the module's mvid")};
        if (kind == Kind::kType) {
            if (const uint8_t tag = byte("the type's tag"); tag != kClassTag)
                throw fault(fmt::format("unknown type tag {:#04x}; only {:#04x} is known", tag, kClassTag));
            return Type{reference(Kind::kModule), optional_instance(), text("the type's name")};
        }
        if (kind == Kind::kMethod) {
            return Method{reference(Kind::kType), optional_instance(), number("the parameter count"),
                          text("the method's name"), text("the method's signature")};
        }
        Instance instance{std::vector<Index>(length("the list of generic arguments", sizeof(int32_t)))};
        for (Index& type : instance.types) type = reference(Kind::kType);
        return instance;
    }

    std::string_view take(size_t size, std::string_view what) {
        field_ = position_;
        if (size > bytes_.size() - position_)
            throw fault(fmt::format("the profile is too short: it ends where {} should be", what));
        position_ += size;
        return bytes_.substr(field_, size);
    }

    uint8_t byte(std::string_view what) { return static_cast<uint8_t>(take(1, what).front()); }

    int32_t number(std::string_view what) {
        int32_t value = 0;
        std::memcpy(&value, take(sizeof value, what).data(), sizeof value);
        return value;
    }

    size_t length(std::string_view what, size_t bytes_each) {
        const int32_t count = number(what);
        const size_t left = bytes_.size() - position_;
        if (count < 0) throw fault(fmt::format("absurd length {} of {}", count, what));
        if (static_cast<size_t>(count) > left / bytes_each) {
            throw fault(
                fmt::format("{} has length {}, but only {} bytes follow: the length is absurd or the "
                            "profile too short",
                            what, count, left));
        }
        return static_cast<size_t>(count);
    }

    std::string text(std::string_view what) { return std::string(take(length(what, 1), what)); }

    Index resolve(int32_t id, Kind kind) const {
        const auto found = indexes_.find(id);
        if (found == indexes_.end())
            throw fault(fmt::format("dangling id {}: no earlier {} has it", id, name_of(kind)));
        if (const Kind actual = kind_of(profile_.records[found->second].body); actual != kind)
            throw fault(
                fmt::format("dangling id {}: it is a {}, not a {}", id, name_of(actual), name_of(kind)));
        return found->second;
    }

    Index reference(Kind kind) { return resolve(number("an id"), kind); }

    std::optional<Index> optional_instance() {
        const int32_t id = number("an id");
        return id == kNoInstance ? std::nullopt : std::optional(resolve(id, Kind::kInstance));
    }

    std::string_view bytes_;
    std::string_view source_;
    size_t position_ = 0;
    size_t field_ = 0;  // where the last thing read began
    Profile profile_;
    absl::flat_hash_map<int32_t, Index> indexes_;
};

struct Encoder {
    const Profile& profile;
    std::string bytes{kMagic};

    void number(int32_t value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }
    void text(std::string_view value) {
        number(static_cast<int32_t>(value.size()));
        bytes += value;
    }
    void reference(std::optional<Index> index) { number(index ? profile.records[*index].id : kNoInstance); }
    void begin(Kind kind, int32_t id) {
        bytes += static_cast<char>(kind);
        number(id);
    }

    void operator()(const Module& module) {
        text(module.name);
        text(module.mvid);
    }
    void operator()(const Type& type) {
        bytes += static_cast<char>(kClassTag);
        reference(type.module);
        reference(type.instance);
        text(type.name);
    }
    void operator()(const Instance& instance) {
        number(static_cast<int32_t>(instance.types.size()));
        for (const Index type : instance.types) reference(type);
    }
    void operator()(const Method& method) {
        reference(method.type);
        reference(method.instance);
        number(method.parameters);
        text(method.name);
        text(method.signature);
    }
};

}  // namespace

Profile decode(std::string_view bytes, std::string_view source) { return Decoder(bytes, source).decode(); }

std::string encode(const Profile& profile) {
    Encoder encoder{profile};
    encoder.number(kVersion);
    for (const Record& record : profile.records) {
        encoder.begin(kind_of(record.body), record.id);
        std::visit(encoder, record.body);
    }
    encoder.begin(Kind::kEnd, 0);
    return std::move(encoder.bytes);
}

}  // namespace memreel::aot
