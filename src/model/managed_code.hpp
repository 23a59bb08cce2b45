#pragma once

// The metadata of managed code, such as Mono's. A managed Frame has its assembly as the module and a
// FunctionId as the offset. The notes kCodeLoad and kCodeUnload say when and where a function had machine
// code.

#include <string>
#include <vector>

#include "model/ids.hpp"

namespace memreel::inline model {

// These are positions in the tables of ManagedCode.
enum class AssemblyId : uint32_t { kNone };
enum class TypeId : uint32_t { kNone };
enum class FunctionId : uint32_t { kNone };

struct ManagedAssembly {
    ModuleId module{};
    std::string name;
    std::string mvid;        // the GUID of this build
    bool is_dynamic = true;  // made by the program as it ran

    bool operator==(const ManagedAssembly&) const = default;
};

struct ManagedType {
    AssemblyId assembly{};
    std::string name;               // as an AOT profile spells it
    std::string full_name;          // with its generic arguments
    std::vector<TypeId> arguments;  // its generic arguments, which all have lower ids
    bool is_class = false;          // not an array, a pointer or a type variable

    bool operator==(const ManagedType&) const = default;
};

struct ManagedMethod {
    TypeId type{};
    uint32_t token = 0;
    uint32_t parameters = 0;
    std::vector<TypeId> arguments;  // its own generic arguments
    std::string name;
    std::string signature;
    std::string full_name;  // what stacks show

    // A wrapper is code that the runtime has generated, such as the transition to a native function.
    bool is_wrapper() const { return full_name.starts_with("(wrapper "); }
    bool operator==(const ManagedMethod&) const = default;
};

// Each table starts with an empty entry for kNone.
struct ManagedCode {
    std::vector<ManagedAssembly> assemblies{1};
    std::vector<ManagedType> types{1};
    std::vector<ManagedMethod> methods{1};

    const ManagedAssembly& operator[](AssemblyId id) const { return assemblies[index_of(id)]; }
    const ManagedType& operator[](TypeId id) const { return types[index_of(id)]; }
    const ManagedMethod& operator[](FunctionId id) const { return methods[index_of(id)]; }

    const ManagedAssembly& assembly_of(FunctionId id) const {
        return (*this)[(*this)[(*this)[id].type].assembly];
    }
};

}  // namespace memreel::inline model
