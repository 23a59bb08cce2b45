#include "assets.hpp"

#include <memreel/memreel.h>

Asset* load_asset(const std::string& path, size_t size) {
    MEMREEL_SCOPE("asset", path.c_str());
    return new Asset{new std::byte[size]()};
}

void retain(Asset* asset) { ++asset->references; }

void release(Asset* asset) {
    if (--asset->references > 0) return;
    delete[] asset->data;
    delete asset;
}
