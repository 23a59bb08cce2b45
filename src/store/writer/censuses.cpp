// The part of TraceWriter that writes a census, a few pages at a time.

#include "store/writer/open_census.hpp"

namespace memreel::store {
namespace {

constexpr size_t kPagesPerPiece = 16;
// What a block of a census takes in the file: generously, and at worst.
constexpr uint64_t kUsualCensusBlockBytes = 8;
constexpr uint64_t kMaxCensusBlockBytes = 48;

}  // namespace

bool TraceWriter::has_room_for_census(uint64_t blocks) {
    const auto fits_after = [&](uint64_t size) {
        return size + blocks * kUsualCensusBlockBytes <= tuning_.max_bytes - tuning_.max_bytes / 8;
    };
    return fits_after(queue_.size_at_most()) || fits_after(queue_.size());
}

bool TraceWriter::begin_census() {
    census_schedule_.restart(next_step(), live_blocks_);
    census_.reset();
    if (last_whole_census_ == next_step() || !has_room_for_census(live_blocks_)) return false;
    census_ = std::make_unique<OpenCensus>(OpenCensus{next_step()});
    return true;
}

bool TraceWriter::add_to_census(std::span<const Block> blocks) {
    // The rows since it began may have taken its room.
    if (census_->step != next_step() && !has_room_for_census(census_->unwritten_blocks + blocks.size())) {
        census_.reset();
        return false;
    }
    std::vector<Block>& page = census_->open_page;
    while (!blocks.empty()) {
        const auto part = blocks.first(std::min(blocks.size(), tuning_.census_page_blocks - page.size()));
        page.insert(page.end(), part.begin(), part.end());
        census_->unwritten_blocks += part.size();
        blocks = blocks.subspan(part.size());
        if (page.size() == tuning_.census_page_blocks) close_census_page();
        if (census_->unwritten.size() == kPagesPerPiece) write_census_pages(false);
    }
    return true;
}

void TraceWriter::end_census() {
    if (!census_->open_page.empty()) close_census_page();
    write_census_pages(true);
    last_whole_census_ = census_->step;
    census_.reset();
}

void TraceWriter::close_census_page() {
    std::vector<Block> blocks = std::exchange(census_->open_page, {});
    if (definitions_.has_other_stored_ids()) {
        for (Block& block : blocks) block.site = definitions_.stored(block.site);
    }
    if (blocks.size() == tuning_.census_page_blocks) census_->open_page.reserve(blocks.size());
    auto page = std::make_shared<EncodedCensusPage>();
    census_->unwritten.push_back(
        {page, encode([page, blocks = std::move(blocks)] { *page = encode_census_page(blocks); })});
}

void TraceWriter::write_census_pages(bool is_last) {
    constexpr size_t kPageFramingBytes = 256;
    size_t bytes = kPageFramingBytes;
    for (const OpenCensus::Page& page : census_->unwritten) {
        bytes += kPageFramingBytes;
        if (!page.encoding.is_done()) {
            bytes += tuning_.census_page_blocks * kMaxCensusBlockBytes;
            continue;
        }
        for (const PackedPart& part : page.encoded->parts) bytes += sizeof(PartHeader) + part.stored.size();
    }
    census_->unwritten_blocks = 0;
    queue_.submit(
        [step = census_->step, pages = std::exchange(census_->unwritten, {}), is_last](SectionFile& file) {
            std::vector<EncodedCensusPage> encoded;
            for (const OpenCensus::Page& page : pages) {
                page.encoding.wait();
                encoded.push_back(std::move(*page.encoded));
            }
            write_census_piece(file, step, encoded, is_last);
        },
        bytes, WriteQueue::Effort::kSlow);
}

}  // namespace memreel::store
