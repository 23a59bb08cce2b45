// A question is a struct of parameters as the user gave them, such as `at = "mark:loaded"`. The command line
// and the server only fill it in; the query resolves it against the trace, with the helpers here.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "query/seek/moment.hpp"

namespace memreel::query {

// An Error about one parameter of a question. The server names the parameter in its answer.
class BadParameter : public Error {
public:
    BadParameter(std::string_view name, const Error& cause) : Error(cause), name_(name) {}

    const std::string& name() const { return name_; }

private:
    std::string name_;
};

// Runs `resolve`, and blames any Error on the parameter `name`.
template <class Resolve>
auto resolve_parameter(std::string_view name, Resolve resolve) {
    try {
        return resolve();
    } catch (const Error& cause) {
        throw BadParameter(name, cause);
    }
}

inline HeapSelection heap_parameter(const store::Trace& trace, const std::string& heap,
                                    std::string_view name = "heap") {
    return resolve_parameter(name, [&] { return HeapSelection(trace, heap); });
}

inline Moment time_parameter(const store::Trace& trace, std::string_view time, const HeapSelection& heaps,
                             std::string_view name = "at") {
    return resolve_parameter(name, [&] { return resolve_time(trace, time, heaps); });
}

inline Moment bound_parameter(const store::Trace& trace, std::string_view time, const HeapSelection& heaps,
                              std::string_view name) {
    return resolve_parameter(name, [&] { return resolve_bound(trace, time, heaps); });
}

}  // namespace memreel::query
