#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace memreel::server {

// A JSON value, kept as its text, so that a route knows how large its answer has grown.
// NOLINTBEGIN(google-explicit-constructor)
class Json {
public:
    Json() = default;
    // Invalid UTF-8 becomes U+FFFD.
    Json(std::string_view text);
    Json(const std::string& text) : Json(std::string_view(text)) {}
    Json(const char* text) : Json(std::string_view(text)) {}
    Json(double number);
    Json(std::same_as<bool> auto truth) : text_(truth ? "true" : "false") {}
    template <std::integral Number>
    requires(!std::same_as<Number, bool>) Json(Number number) : text_(std::to_string(number)) {}
    template <class Value>
    Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}
    template <class Value>
    Json(const std::vector<Value>& values) : text_("[") {
        for (const Value& value : values)
            text_.append(text_.size() == 1 ? "" : ",").append(Json(value).text_);
        text_ += ']';
    }

    using Fields = std::initializer_list<std::pair<std::string_view, Json>>;
    friend Json object(Fields fields);

    const std::string& text() const { return text_; }

private:
    std::string text_ = "null";
};
// NOLINTEND(google-explicit-constructor)

Json object(Json::Fields fields);

// An array that takes values until it has `most_bytes`.
class BoundedList {
public:
    explicit BoundedList(size_t most_bytes) : room_(most_bytes) {}

    // False once one has been left out.
    bool add(Json value) {
        full_ = full_ || value.text().size() >= room_;
        if (full_) return false;
        room_ -= value.text().size() + 1;
        values_.push_back(std::move(value));
        return true;
    }
    const std::vector<Json>& values() const { return values_; }

private:
    size_t room_;
    bool full_ = false;
    std::vector<Json> values_;
};

}  // namespace memreel::server
