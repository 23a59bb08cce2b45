#pragma once

#include <deque>
#include <functional>

#include "store/latest/prologue.hpp"

namespace memreel::store {

// A Generation that is not yet level with the run. While its prologue is being written, the rows that arrive
// wait in a backlog, which it then works off.
class OpeningFile {
public:
    OpeningFile(std::unique_ptr<Generation> file, Cut cut, Survivors& survivors, const Catalog& run_catalog,
                uint64_t sample_gap)
        : file_(std::move(file)),
          prologue_(std::in_place, *file_, std::move(cut), survivors, run_catalog, sample_gap) {}

    // For what has no place among the rows.
    Generation& file() { return *file_; }

    void add(const Row& row) { rows_.push_back(row); }
    void add(const Note& note) {
        rows_.push_back({.kind = RowKind::kNote});
        notes_.push_back(note);
    }
    // The action comes after the rows so far.
    void add(std::function<void(Generation&)> action) {
        actions_.emplace_back(rows_written_ + rows_.size(), std::move(action));
    }

    // Deals with about this many blocks or rows. Gives up the file once that has them all.
    std::unique_ptr<Generation> catch_up(size_t effort);

private:
    std::unique_ptr<Generation> file_;
    std::optional<Prologue> prologue_;
    std::deque<Row> rows_;
    std::deque<Note> notes_;
    std::deque<std::pair<uint64_t, std::function<void(Generation&)>>> actions_;  // after so many rows
    uint64_t rows_written_ = 0;
};

}  // namespace memreel::store
