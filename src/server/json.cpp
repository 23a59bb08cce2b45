#include "server/json.hpp"

#include <nlohmann/json.hpp>

namespace memreel::server {

Json::Json(std::string_view text)
    : text_(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

Json::Json(double number) : text_(nlohmann::json(number).dump()) {}

Json object(Json::Fields fields) {
    Json result;
    result.text_ = "{";
    for (const auto& [name, value] : fields) {
        result.text_.append(result.text_.size() == 1 ? "\"" : ",\"")
            .append(name)
            .append("\":")
            .append(value.text());
    }
    result.text_ += '}';
    return result;
}

}  // namespace memreel::server
