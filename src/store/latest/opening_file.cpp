#include "store/latest/opening_file.hpp"

namespace memreel::store {

std::unique_ptr<Generation> OpeningFile::catch_up(size_t effort) {
    file_->definitions().catch_up();
    if (prologue_ && !prologue_->write_some(effort)) return nullptr;
    prologue_.reset();
    for (size_t row = 0; row < std::min(effort, rows_.size()); ++row) file_->expect(rows_[row]);
    for (;; --effort) {
        for (; !actions_.empty() && actions_.front().first == rows_written_; actions_.pop_front())
            actions_.front().second(*file_);
        if (rows_.empty()) return std::move(file_);
        if (effort == 0) return nullptr;
        if (rows_.front().kind == RowKind::kNote) {
            file_->add(std::move(notes_.front()));
            notes_.pop_front();
        } else {
            file_->add(rows_.front());
        }
        rows_.pop_front();
        ++rows_written_;
    }
}

}  // namespace memreel::store
