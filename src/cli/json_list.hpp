#pragma once

#include "cli/json.hpp"

namespace memreel::cli {

// Prints `{"KEY": [...], ...}` an item a line, so that a list of any length is never held whole.
class JsonList {
public:
    explicit JsonList(std::string_view key) { print("{{\"{}\": [", key); }

    void add(const Json& item) {
        print("{}\n  {}", std::exchange(empty_, false) ? "" : ",", json_text(item));
    }

    void finish(const Json& other_keys = Json::object()) const {
        write_stdout(empty_ ? "]" : "\n]");
        for (const auto& item : other_keys.items())
            print(", \"{}\": {}", item.key(), json_text(item.value()));
        write_stdout("}\n");
    }

private:
    bool empty_ = true;
};

}  // namespace memreel::cli
