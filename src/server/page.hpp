#pragma once

#include <algorithm>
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

inline const PageFile* find_page_file(std::string_view name) {
    const std::span<const PageFile> files = page_files();
    const auto file = std::ranges::find(files, name, &PageFile::name);
    return file == files.end() ? nullptr : &*file;
}

}  // namespace memreel::server
