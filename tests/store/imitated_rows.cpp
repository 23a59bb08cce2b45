#include "store/imitated_rows.hpp"

#include <algorithm>
#include <map>
#include <random>

namespace memreel::test {
namespace {

class ImitatedProgram {
public:
    explicit ImitatedProgram(const Imitation& imitation)
        : imitation_(imitation), random_(imitation.seed), threads_(imitation.threads) {
        for (size_t i = 0; i < threads_.size(); ++i) threads_[i].top = (uint64_t{0x7f00} << 32) + (i << 26);
    }

    std::vector<Row> run() {
        for (size_t index = 0; rows_.size() < imitation_.rows;) {
            if (random_() % 3 == 0) index = random_() % threads_.size();
            if (random_() % 8 == 0) time_ += is_wild() ? any_number() >> 18 : 1;
            rows_.push_back(
                {.time = time_, .thread = static_cast<ThreadId>(is_wild() ? UINT32_MAX - index : index)});
            random_() % 100 < imitation_.percent_surprises ? surprise(threads_[index])
                                                           : loop(threads_[index]);
        }
        return std::move(rows_);
    }

private:
    struct Thread {
        size_t turn = 0;
        uint64_t top = 0;
        std::vector<Block> live;
        std::map<uint64_t, std::vector<uint64_t>> cached, freed;  // by the size of the class
        std::map<uint64_t, uint64_t> carved;
    };

    bool is_wild() const { return imitation_.placement == Placement::kWild; }

    // Any width is as likely as any other, and the numbers next to a power of two are frequent.
    uint64_t any_number() {
        const uint64_t shift = random_() % 64;
        return random_() % 4 == 0 ? (UINT64_MAX >> shift) - random_() % 2 : random_() >> shift;
    }

    // It makes 24 blocks, and frees all but the first.
    void loop(Thread& thread) {
        const size_t turn = thread.turn++ % 47;
        if (turn >= 24 && !thread.live.empty()) return end(thread, thread, thread.live.size() - 1);
        begin(thread, turn % 2 == 0 ? 40 : 20 + 12 * (turn % 3), static_cast<SiteId>(turn % 5));
    }

    void surprise(Thread& thread) {
        Thread& owner = threads_[random_() % threads_.size()];
        Row& row = rows_.back();
        if (random_() % 20 == 0) {
            row.kind = RowKind::kNote;
        } else if (random_() % 2 == 0 && !owner.live.empty()) {
            end(thread, owner, random_() % owner.live.size());
            if (is_wild()) row.kind = RowKind::kRelease;
            if (is_wild()) row.stack = static_cast<StackId>(any_number());
        } else if (is_wild()) {
            begin(thread, any_number(), static_cast<SiteId>(any_number()));
            row.kind = static_cast<RowKind>(random_() % 4);
            const Step previous = rows_[rows_.size() - std::min<size_t>(rows_.size(), 2)].block.birth;
            row.block.birth = random_() % 2 == 0 ? previous : any_number() % (row.block.placed + 1);
            thread.live.back() = row.block;
        } else {
            begin(thread, random_() % 2000, static_cast<SiteId>(random_() % 9000));
        }
    }

    uint64_t class_size(uint64_t size) const {
        return (size + (imitation_.placement == Placement::kGlibc ? 23 : 15)) / 16 * 16;
    }

    uint64_t place(Thread& thread, uint64_t size) {
        if (is_wild()) return random_() % 2 == 0 ? any_number() : thread.top += 8 * (random_() % 100);
        const uint64_t room = class_size(size);
        for (std::vector<uint64_t>* list : {&thread.cached[room], &thread.freed[room]}) {
            if (list->empty()) continue;
            const uint64_t address = list->back();
            list->pop_back();
            return address;
        }
        if (imitation_.placement == Placement::kGlibc) return (thread.top += room) - room;
        return thread.top + (room << 32) + (thread.carved[room] += room);
    }

    void begin(Thread& thread, uint64_t size, SiteId site) {
        const Step step = imitation_.first_step + rows_.size() - 1;
        rows_.back().block = thread.live.emplace_back(Block{place(thread, size), size, step, step, site});
    }

    void end(Thread& thread, Thread& owner, size_t index) {
        const Block block = std::exchange(owner.live[index], owner.live.back());
        owner.live.pop_back();
        rows_.back().kind = RowKind::kFree;
        rows_.back().block = block;
        if (is_wild()) return;
        std::vector<uint64_t>& cached = thread.cached[class_size(block.size)];
        const bool is_cached = imitation_.placement == Placement::kGlibc && cached.size() < 7;
        (is_cached ? cached : thread.freed[class_size(block.size)]).push_back(block.address);
    }

    Imitation imitation_;
    std::mt19937_64 random_;
    std::vector<Thread> threads_;
    Ticks time_ = 0;
    std::vector<Row> rows_;
};

}  // namespace

std::vector<Row> imitated_rows(const Imitation& imitation) { return ImitatedProgram(imitation).run(); }

LooseChunk LooseChunk::encode(Step first_step, std::span<const Row> rows) {
    store::EncodedChunk chunk = store::encode_chunk(first_step, rows);
    chunk.summary.events = static_cast<uint64_t>(std::ranges::count_if(rows, completes_event, &Row::kind));
    return {chunk.summary,
            {chunk.columns.at(0).stored, chunk.columns.at(1).stored, chunk.columns.at(2).stored,
             chunk.deaths.at(0).stored}};
}

}  // namespace memreel::test
