// The one JSON writer, for commands, routes and exports.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memreel::inline base {

// A JSON value, kept as its text. It takes no more memory than its output, and a route can tell how large
// its answer has grown. The text is ASCII, so that nothing from a trace can act on a terminal.
//
//   Json site = Json::object({{"name", name}, {"lines", std::vector{3, 4}}, {"type", Json()}});
//   site.add("bytes", 64);
//
// NOLINTBEGIN(google-explicit-constructor)
class Json {
public:
    using Fields = std::initializer_list<std::pair<std::string_view, Json>>;

    // `null`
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
    Json(const std::vector<Value>& values) : text_("[]") {
        for (const Value& value : values) push(value);
    }

    static Json object(Fields fields = {});
    static Json array();
    // The array of `convert(item)` for each item.
    template <class Items, class Convert>
    static Json array(const Items& items, Convert convert) {
        Json list = array();
        for (const auto& item : items) list.push(convert(item));
        return list;
    }

    // These two append to an object.
    Json& add(std::string_view key, const Json& value);
    Json& add(Fields fields);
    // Appends to an array.
    Json& push(const Json& value);

    // Without any spaces.
    const std::string& text() const { return text_; }
    // With each field and item on a line of its own.
    std::string indented() const;

private:
    // Takes off the closing bracket, which it returns, and adds a comma unless the value was empty.
    char reopen();

    std::string text_ = "null";
};
// NOLINTEND(google-explicit-constructor)

// Writes lists and trees while they are produced, an item a line, so that they are never held whole and
// their depth costs no recursion. These calls write {"name":"a","children":[1],"more":false}:
//
//   stream.open(Json::object({{"name", "a"}}), "children");
//   stream.add(1);
//   stream.close(Json::object({{"more", false}}));
class JsonStream {
public:
    explicit JsonStream(std::function<void(std::string_view)> write) : write_(std::move(write)) {}

    // Begins an object with the fields of `head` and then a list under `key`. Inside an open list, the
    // object is the next item.
    void open(Json head, std::string_view key);
    void add(const Json& item);
    // Ends the innermost open list, and then its object with the fields of `tail`.
    void close(const Json& tail = Json::object());

    // How many lists are open.
    size_t depth() const { return depth_; }

private:
    enum class Written { kNothing, kItem, kNestedObject };

    std::function<void(std::string_view)> write_;
    size_t depth_ = 0;
    Written last_ = Written::kNothing;  // in the innermost open list
};

}  // namespace memreel::inline base
