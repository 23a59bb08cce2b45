#pragma once

#include <memory>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace memreel::aot {

// A Perl-style expression over UTF-8, which is close to the .NET syntax that aprofutil takes.
class Regex {
public:
    explicit Regex(std::string pattern);

    bool occurs_in(std::string_view text) const;

private:
    std::string pattern_;
    std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace memreel::aot
