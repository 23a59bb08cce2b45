#include "store/frame_names.hpp"

#include <utility>
#include <vector>

#include "store/read_each.hpp"
#include "store/sections/column.hpp"
#include "store/sections/layouts.hpp"
#include "store/sections/managed_section.hpp"

namespace memreel::store {

std::unique_ptr<FrameConverter> read_frame_names(const Storage& storage, const Catalog& catalog) {
    std::vector<Module> modules(1);
    read_each<SectionKind::kModules>(storage, [&](auto reader) {
        while (!reader.done()) {
            for (ColumnReader in(reader.read_part()); !in.done();) in.get(modules.emplace_back());
        }
    });
    auto frames = std::make_unique<FrameConverter>(catalog.frames, std::move(modules));
    ManagedCode managed;
    read_each<SectionKind::kManagedCode>(storage,
                                         [&](auto reader) { read_managed_code(std::move(reader), managed); });
    frames->set_managed_code(std::move(managed));
    read_each<SectionKind::kSymbols>(
        storage, [&](auto reader) { frames->add_symbols(read_symbols(std::move(reader))); });
    return frames;
}

}  // namespace memreel::store
