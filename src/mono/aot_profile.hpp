#pragma once

// A profile for Mono's ahead-of-time (AOT) compiler. It lists the methods that a run needed code for, in the
// order of first use.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace memreel::aot {

// A position in Profile::records. A record refers only to earlier ones.
using Index = uint32_t;

struct Module {
    std::string name;
    std::string mvid;

    bool operator==(const Module&) const = default;
};

struct Type {
    Index module = 0;
    std::optional<Index> instance;
    std::string name;  // with a leading dot if it has no namespace

    bool operator==(const Type&) const = default;
};

// The generic arguments of a type or a method.
struct Instance {
    std::vector<Index> types;

    bool operator==(const Instance&) const = default;
};

struct Method {
    Index type = 0;
    std::optional<Index> instance;
    int32_t parameters = 0;
    std::string name;
    std::string signature;

    bool operator==(const Method&) const = default;
};

using Body = std::variant<Module, Type, Instance, Method>;

struct Record {
    int32_t id = 0;  // its id in the file, which need not be its Index
    Body body;

    bool operator==(const Record&) const = default;
};

struct Profile {
    std::vector<Record> records;

    // Appends a record whose id is its index, as in Mono's own profiles.
    Index add(Body body) {
        const auto index = static_cast<Index>(records.size());
        records.push_back({static_cast<int32_t>(index), std::move(body)});
        return index;
    }

    template <class Kind>
    const Kind& get(Index index) const {
        return std::get<Kind>(records[index].body);
    }

    template <class Kind>
    std::vector<Index> all() const {
        std::vector<Index> found;
        for (Index index = 0; index < records.size(); ++index) {
            if (std::holds_alternative<Kind>(records[index].body)) found.push_back(index);
        }
        return found;
    }

    const std::vector<Index>& arguments(std::optional<Index> instance) const {
        static const std::vector<Index> kNone;
        return instance ? get<Instance>(*instance).types : kNone;
    }

    bool operator==(const Profile&) const = default;
};

// Calls `visit` with each Index in a Body, which it may change unless the Body is const.
template <class AnyBody, class Visit>
void for_each_reference(AnyBody& body, Visit visit) {
    if (auto* type = std::get_if<Type>(&body)) {
        visit(type->module);
        if (type->instance) visit(*type->instance);
    } else if (auto* instance = std::get_if<Instance>(&body)) {
        for (auto& argument : instance->types) visit(argument);
    } else if (auto* method = std::get_if<Method>(&body)) {
        visit(method->type);
        if (method->instance) visit(*method->instance);
    }
}

}  // namespace memreel::aot
