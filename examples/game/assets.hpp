#pragma once

#include <cstddef>
#include <string>

// Counts its references, and frees itself with the last.
struct Asset {
    std::byte* data = nullptr;
    int references = 1;
};

Asset* load_asset(const std::string& path, size_t size);
void retain(Asset* asset);
void release(Asset* asset);
