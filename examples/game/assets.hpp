#pragma once

#include <cstddef>
#include <string>

// An asset counts its references, and is freed when the last one is released.
struct Asset {
    std::byte* data = nullptr;
    int references = 1;
};

Asset* load_asset(const std::string& path, size_t size);
void retain(Asset* asset);
void release(Asset* asset);
