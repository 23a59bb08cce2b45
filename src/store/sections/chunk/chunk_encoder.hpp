#pragma once

#include "store/file/section_writer.hpp"
#include "store/sections/block_columns.hpp"
#include "store/sections/chunk/chunk.hpp"
#include "store/sections/chunk/region_tracker.hpp"

namespace memreel::store {

// A chunk that is ready for the file.
struct EncodedChunk {
    ChunkSummary summary;
    ChunkDetail detail;
    std::vector<PackedPart> columns;
    std::vector<PackedPart> deaths;

    void write(SectionFile& file);
};

// Encodes and compresses 1 to kMaxChunkRows rows, on any thread. Their ids are those of the file, and their
// times do not decrease. Of the summary it fills in the steps, the times, the deaths and the regions.
EncodedChunk encode_chunk(Step first_step, std::span<const Row> rows);

// Encodes rows as they come, in the layout that chunk.hpp draws.
class ChunkEncoder {
public:
    // Sets how many rows there is room for, which the caller keeps to. The rows so far must fit, and none of
    // them may end a block of an earlier chunk.
    void reserve(size_t rows);
    void start_at(Step step) { first_step_ = step; }

    // Sets the time and thread of the rows that follow. Time must not decrease.
    void stamp(Ticks time, ThreadId thread) {
        if (time != time_) change_time(time);
        if (thread != thread_) [[unlikely]] {
            change_thread(thread);
        }
    }

    // `age` is the number of rows since the block's birth.
    void begin(RowKind kind, uint64_t address, uint64_t size, SiteId site, uint64_t age) {
        sites_.put(index_of(site));
        sizes_.put(size_prediction_.encode(site, size));
        regions_.touch(address, size);
        tag(kind, address_prediction_.encode(address, size, addresses_), age);
    }

    // `site` is the block's, as the file numbers it.
    void end(RowKind kind, const Block& block, SiteId site, StackId stack) {
        address_prediction_.freed(block.address, block.size);
        if (block.placed < first_step_) {
            deaths_.add({block.address, block.size, block.placed, block.birth, site});
            regions_.touch(block.address, block.size);
            oldest_death_ = std::min(oldest_death_, block.placed);
            return tag(kind, LinkMode::kDeath, index_of(stack));
        }
        // A block that is freed at once is few rows back. Blocks that are freed in the order of their
        // allocation are each close to the previous link. The smaller of the two numbers is stored.
        const uint64_t row = block.placed - first_step_;
        const uint64_t back = rows_ - row;
        const uint64_t from_previous = zigzag(row - std::exchange(last_link_, row));
        links_.put(std::min(back, from_previous));
        tag(kind, back <= from_previous ? LinkMode::kRowsBack : LinkMode::kFromPrevious, index_of(stack));
    }

    void note() { tag(RowKind::kNote, 0, 0); }

    size_t rows() const { return rows_; }
    Step next_step() const { return first_step_ + rows_; }
    Ticks first_time() const { return first_time_; }

    // Returns the chunk, with those fields of its summary that follow from the rows, and starts the next
    // chunk. Call stamp() again before that one's first row.
    EncodedChunk take();

private:
    template <class Mode>
    void tag(RowKind kind, Mode mode, uint64_t extra) {
        auto bits = static_cast<uint8_t>(static_cast<int>(kind) | static_cast<int>(mode) << kTagModeShift);
        if (extra != 0) [[unlikely]] {
            bits |= kTagExtra;
            extras_.put(extra);
        }
        tags_.put_byte(bits);
        ++rows_;
    }

    void change_time(Ticks time) {
        if (rows_ == 0) {
            first_time_ = time;
        } else {
            times_.put(rows_ - std::exchange(time_row_, rows_));
            ticks_.put(time - time_);
        }
        time_ = time;
    }

    void change_thread(ThreadId thread) {
        threads_.put(rows_ - std::exchange(thread_row_, rows_));
        threads_.put(index_of(thread));
        thread_ = thread;
    }

    Step first_step_ = 0;
    size_t rows_ = 0;
    Ticks first_time_ = 0;
    Ticks time_ = 0;
    ThreadId thread_{};
    size_t time_row_ = 0;
    size_t thread_row_ = 0;
    uint64_t last_link_ = 0;
    Step oldest_death_ = UINT64_MAX;
    Column tags_{0}, times_{0}, ticks_{0}, threads_{0}, sites_{0}, sizes_{0}, addresses_{0}, links_{0},
        extras_{0};
    BlockColumns deaths_{0};
    SizePrediction size_prediction_;
    AddressPrediction address_prediction_;
    RegionTracker regions_;
};

}  // namespace memreel::store
