#include "cli/top/session.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <future>

#include "base/text.hpp"
#include "cli/text/control_text.hpp"
#include "cli/text/growth_text.hpp"
#include "cli/top/screen.hpp"
#include "collector/control/client.hpp"
#include "store/snapshots.hpp"

namespace memreel::cli {
namespace {

std::atomic<bool> interrupted = false;

constexpr std::array<std::string_view, 4> kSpans = {"end-10s", "end-1min", "end-10min", "start"};

// The first of `top-1`, `top-2` and so on that no mark and no snapshot has.
std::string unused_top_name(const store::Trace& trace, int& number) {
    std::vector<std::string> used;
    trace.for_each_note({NoteKind::kMark}, [&](const Note& mark) { used.push_back(mark.text); });
    for (const SnapshotSummary& snapshot : store::list_snapshots(trace).taken) used.push_back(snapshot.name);
    while (true) {
        std::string name = fmt::format("top-{}", ++number);
        if (std::ranges::count(used, name) == 0) return name;
    }
}

class TopSession {
public:
    TopSession(const OpenStorage& open, Reading first, SortKey order, Attachment* attachment)
        : attachment_(attachment), question_(first.question), table_(order), reader_(open, question_) {
        show(std::move(first));
    }

    void run() {
        for (bool has_changed = true; !was_interrupted();) {
            if (has_changed) draw();
            const int key = screen_.read_key();
            if (key == 'q') return;
            follow(key);
            has_changed = take_news() || key != kNoKey;
        }
    }

private:
    void follow(int key) {
        const auto page = static_cast<int64_t>(screen_.height() / 2 + 1);
        switch (key) {
            case 'l': return table_.sort_by(SortKey::kLive);
            case 'g': return table_.sort_by(SortKey::kGrowth);
            case 'a': return table_.sort_by(SortKey::kAllocations);
            case 'r': return table_.sort_by(SortKey::kResident);
            case 'k':
            case kUpKey: return table_.move_selection(-1);
            case 'j':
            case kDownKey: return table_.move_selection(1);
            case kPageUpKey: return table_.move_selection(-page);
            case kPageDownKey: return table_.move_selection(page);
            case kHomeKey: return table_.move_selection(INT32_MIN);
            case kEndKey: return table_.move_selection(INT32_MAX);
            case 'c':
            case kOpenKey: return show_callers(!question_.site);
            case kBackKey: return show_callers(false);
            case 'w': return next_span();
            case 'm': return send(collector::ControlAction::kMark);
            case 's': return send(collector::ControlAction::kSnapshot);
            case ' ': is_paused_ = !is_paused_; return;
            default: return;
        }
    }

    // What the recording cannot see is said as it becomes known.
    void show(Reading reading) {
        const std::vector<std::string>& caveats = reading.trace->caveats();
        if (std::exchange(caveats_, caveats.size()) < caveats.size())
            message_ = {printable(caveats.back()), Look::kAlert};
        if (const std::string exec = why_ended_by_exec(*reading.trace); !exec.empty())
            message_ = {exec, Look::kAlert};
        table_.show(std::move(reading));
    }

    void ask() {
        is_paused_ = false;
        reader_.ask(question_);
    }

    void show_callers(bool shows) {
        if (question_.site) table_.select(*question_.site);
        question_.site = shows ? table_.selected_site() : std::nullopt;
        ask();
    }

    void next_span() {
        const auto* current = std::ranges::find(kSpans, question_.since);
        question_.since = current >= &kSpans.back() ? kSpans.front() : *std::next(current);
        ask();
    }

    // A snapshot may take seconds, so the request has a thread of its own.
    void send(collector::ControlAction action) {
        if (reply_.valid()) return;
        const store::Trace& trace = *table_.reading()->trace;
        request_ = {action, unused_top_name(trace, requests_)};
        message_ = {action == collector::ControlAction::kMark ? "Marking…" : "Taking a snapshot…"};
        if (attachment_ != nullptr) attachment_->keep_trace();
        reply_ = std::async(std::launch::async, collector::control_recording, trace.path(), request_,
                            collector::ControlReach::kOneProcess);
    }

    void take_reply() {
        try {
            message_ = {describe_reply(request_, reply_.get())};
            if (request_.action != collector::ControlAction::kMark) return;
            question_.since = "mark:" + request_.name;
            ask();
        } catch (const std::exception& error) {
            message_ = {printable(error.what()), Look::kAlert};
        }
    }

    // Returns whether there was any.
    bool take_news() {
        const std::string before = message_.text;
        if (reply_.valid() && reply_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
            take_reply();
        if (const std::string said = attachment_ != nullptr ? attachment_->take_message() : ""; !said.empty())
            message_ = {printable(said)};
        Reader::News news = is_paused_ ? Reader::News() : reader_.take();
        if (!news.error.empty()) message_ = {printable(news.error), Look::kAlert};
        if (news.reading) show(std::move(*news.reading));
        return news.reading || message_.text != before;
    }

    // The keys that matter most come first, as a narrow screen cuts the line off.
    ScreenLine key_line() const {
        const std::array<std::pair<const char*, const char*>, 7> keys = {
            {{"q", "quit"},
             {"l g a r", "sort"},
             {"Enter", question_.site ? "back" : "callers"},
             {"m", "mark"},
             {"s", "snapshot"},
             {"w", "window"},
             {"Space", is_paused_ ? "go on" : "pause"}}};
        ScreenLine line;
        for (const auto& [key, job] : keys)
            line.insert(line.end(), {{key, Look::kBold}, {fmt::format(" {}  ", job), Look::kDim}});
        return line;
    }

    void draw() {
        constexpr size_t kLeastHeightWithKeys = 6;
        constexpr size_t kMaxMessageLines = 2;
        const size_t width = screen_.width();
        std::vector<ScreenLine> footer;
        if (screen_.height() >= kLeastHeightWithKeys) {
            for (const std::string& part :
                 wrap(is_paused_ ? "Paused; the program runs on." : message_.text, width)) {
                if (footer.size() < kMaxMessageLines) footer.push_back({{part, message_.look}});
            }
            footer.push_back(fit_line(key_line(), width));
        }
        const size_t height = screen_.height() - footer.size();
        std::vector<ScreenLine> lines = table_.lines(width, height, true);
        lines.resize(height);
        lines.insert(lines.end(), footer.begin(), footer.end());
        screen_.draw(lines);
    }

    Attachment* attachment_;
    query::ActivityQuestion question_;
    TopTable table_;
    Reader reader_;
    collector::ControlRequest request_;
    std::future<collector::ControlReply> reply_;
    int requests_ = 0;
    size_t caveats_ = 0;  // that have been shown
    Piece message_;
    bool is_paused_ = false;
    Screen screen_;  // last, so that the terminal is restored before the threads are waited for
};

}  // namespace

void catch_interrupts() {
    struct sigaction action {};
    action.sa_handler = [](int) { interrupted = true; };
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaction(number, &action, nullptr);
}

bool was_interrupted() { return interrupted; }

void run_top_session(const OpenStorage& open, Reading first, SortKey order, Attachment* attachment) {
    TopSession(open, std::move(first), order, attachment).run();
}

}  // namespace memreel::cli
