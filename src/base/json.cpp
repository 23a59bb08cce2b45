#include "base/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace memreel::inline base {

namespace {

void append_string(std::string& out, std::string_view text) {
    // Most names need no escapes, and a large answer has millions of them.
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (std::ranges::all_of(text, is_plain)) {
        out.append(1, '"').append(text).push_back('"');
    } else {
        out += nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    }
}

}  // namespace

Json::Json(std::string_view text) {
    text_.clear();
    append_string(text_, text);
}

Json::Json(double number) : text_(nlohmann::json(number).dump()) {}

Json Json::object(Fields fields) {
    Json result;
    result.text_ = "{}";
    result.add(fields);
    return result;
}

Json Json::array() {
    Json result;
    result.text_ = "[]";
    return result;
}

char Json::reopen() {
    const char bracket = text_.back();
    text_.pop_back();
    if (text_.size() > 1) text_.push_back(',');
    return bracket;
}

Json& Json::add(std::string_view key, const Json& value) {
    const char bracket = reopen();
    append_string(text_, key);
    text_.append(1, ':').append(value.text_).push_back(bracket);
    return *this;
}

Json& Json::add(Fields fields) {
    for (const auto& [key, value] : fields) add(key, value);
    return *this;
}

Json& Json::push(const Json& value) {
    const char bracket = reopen();
    text_.append(value.text_).push_back(bracket);
    return *this;
}

std::string Json::indented() const {
    std::string lines;
    size_t depth = 0;
    const auto break_line = [&] { lines.append(1, '\n').append(2 * depth, ' '); };
    for (size_t at = 0; at < text_.size(); ++at) {
        const char c = text_[at];
        if (c == '"') {
            const size_t first = at;
            for (++at; text_[at] != '"'; ++at) at += text_[at] == '\\' ? 1 : 0;
            lines.append(text_, first, at + 1 - first);
            continue;
        }
        if (c == '}' || c == ']') {
            --depth;
            if (lines.back() != '{' && lines.back() != '[') break_line();
        }
        lines.push_back(c);
        if (c == '{' || c == '[') {
            ++depth;
            if (text_[at + 1] != '}' && text_[at + 1] != ']') break_line();
        }
        if (c == ',') break_line();
        if (c == ':') lines.push_back(' ');
    }
    return lines;
}

void JsonStream::open(Json head, std::string_view key) {
    if (last_ != Written::kNothing) write_(",\n");

    const std::string_view text = head.add(key, Json::array()).text();
    write_(text.substr(0, text.size() - std::string_view("]}").size()));
    last_ = Written::kNothing;
    ++depth_;
}

void JsonStream::add(const Json& item) {
    write_(last_ == Written::kNothing ? "\n  " : ",\n  ");
    write_(item.text());
    last_ = Written::kItem;
}

void JsonStream::close(const Json& tail) {
    write_(last_ == Written::kItem ? "\n]" : "]");
    const std::string_view fields_and_bracket = std::string_view(tail.text()).substr(1);
    if (fields_and_bracket.size() > 1) write_(",");
    write_(fields_and_bracket);
    last_ = Written::kNestedObject;
    if (--depth_ == 0) write_("\n");
}

}  // namespace memreel::inline base
