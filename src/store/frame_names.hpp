#pragma once

#include <algorithm>
#include <memory>

#include "store/file/storage.hpp"
#include "store/sections/frame_converter.hpp"

namespace memreel::store {

// Names the catalog's frames from the trace's modules, managed code and symbols. The result refers to
// `catalog`.
std::unique_ptr<FrameConverter> read_frame_names(const Storage& storage, const Catalog& catalog);

}  // namespace memreel::store
