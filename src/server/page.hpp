#pragma once

#include <span>
#include <string_view>

namespace memreel::server {

struct PageFile {
    std::string_view name;
    std::string_view type;
    std::string_view content;
};

// The built page. web/build.mjs writes the file that defines this.
std::span<const PageFile> page_files();

}  // namespace memreel::server
