#include "store/sections/chunk/stamps.hpp"

#include <absl/container/flat_hash_map.h>

#include "store/sections/coding/column_set.hpp"

namespace memreel::store {
namespace {

// A change of time is one value, which has the rows before it and the ticks gained, each less 1. Where one of
// those has all its bits set, the rest of it is in another column.
enum TimeColumn : uint8_t { kTimeChanges, kMoreRows, kMoreTicks, kTimeColumns };
constexpr uint32_t kRowsField = 0xff;
constexpr uint32_t kTicksField = 0xf;
constexpr int kTicksShift = 8;

// A turn is twice its rows less 1, plus 1 if its thread is named. Otherwise it has the thread of the turn
// before the last. Threads are named by the order in which they appear, and a new one adds its id.
enum TurnColumn : uint8_t { kTurnLengths, kThreadNumbers, kThreadIds, kTurnColumns };

// Both kinds of part have at most this many values for a row.
constexpr size_t kMostStampValues = 5;

ColumnSetWriter& stamp_writer() {
    thread_local ColumnSetWriter writer;
    return writer;
}

ColumnSetReader& stamp_reader() {
    thread_local ColumnSetReader reader;
    return reader;
}

// `changes` has the positions of the rows whose time differs from that of the row before, and `gains` by how
// much.
PackedPart encode_times(std::span<const uint32_t> changes, const Ticks* gains) {
    ColumnSetWriter& out = stamp_writer();
    out.start(kTimeColumns, changes.size());
    uint32_t previous = 0;
    for (const uint32_t change : changes) {
        const uint32_t rows = change - std::exchange(previous, change) - 1;
        const Ticks ticks = *gains++ - 1;
        out.put(kTimeChanges, static_cast<uint32_t>(std::min<Ticks>(ticks, kTicksField)) << kTicksShift |
                                  std::min(rows, kRowsField));
        if (rows >= kRowsField) out.put(kMoreRows, rows - kRowsField);
        if (ticks >= kTicksField) out.put_wide(kMoreTicks, ticks - kTicksField);
    }
    return out.pack({kTimeChanges});
}

void count_lane_rows(Turns& turns, size_t threads) {
    turns.lane_rows.assign(std::min(threads, kMaxLanes), 0);
    uint32_t previous = 0;
    for (const Turn& turn : turns.turns)
        turns.lane_rows[turn.lane] += turn.end - std::exchange(previous, turn.end);
}

// Also gives each turn its lane.
PackedPart encode_turns(std::span<Turn> turns, size_t& threads) {
    ColumnSetWriter& out = stamp_writer();
    out.start(kTurnColumns, turns.size());
    absl::flat_hash_map<ThreadId, uint32_t> numbers;
    for (size_t i = 0; i < turns.size(); ++i) {
        Turn& turn = turns[i];
        const bool is_named = i < 2 || turn.thread != turns[i - 2].thread;
        out.put(kTurnLengths, 2 * (turn.end - (i == 0 ? 0 : turns[i - 1].end) - 1) + (is_named ? 1 : 0));
        if (!is_named) {
            turn.lane = turns[i - 2].lane;
            continue;
        }
        const auto [found, is_new] = numbers.try_emplace(turn.thread, numbers.size());
        out.put(kThreadNumbers, found->second);
        out.put_if(is_new, kThreadIds, static_cast<uint32_t>(turn.thread));
        turn.lane = found->second % kMaxLanes;
    }
    threads = numbers.size();
    return out.pack({kTurnLengths, kThreadNumbers});
}

}  // namespace

EncodedStamps encode_stamps(std::span<const Row> rows, Turns& turns) {
    thread_local Scratch<uint32_t> change_buffer;
    thread_local Scratch<Ticks> gain_buffer;
    uint32_t* changes = change_buffer.room_for(rows.size());
    Ticks* gains = gain_buffer.room_for(rows.size());
    size_t change_count = 0;
    Ticks time = rows.front().time;
    ThreadId thread = rows.front().thread;
    turns.turns.clear();
    for (uint32_t i = 1; i < rows.size(); ++i) {
        const Row& row = rows[i];
        prefetch_ahead(&row);
        // Changes of time come at random, so every row writes an entry, and only a change keeps it.
        const Ticks gain = row.time - std::exchange(time, row.time);
        changes[change_count] = i;
        gains[change_count] = gain;
        change_count += gain != 0 ? 1 : 0;
        if (row.thread != thread) turns.turns.push_back({i, std::exchange(thread, row.thread), 0});
    }
    turns.turns.push_back({static_cast<uint32_t>(rows.size()), thread, 0});

    size_t threads = 0;
    EncodedStamps encoded{encode_times({changes, change_count}, gains), encode_turns(turns.turns, threads)};
    count_lane_rows(turns, threads);
    return encoded;
}

RowTimes RowTimes::decode(std::string part, size_t rows, Ticks first, Ticks last) {
    ColumnSetReader& in = stamp_reader();
    in.unpack(std::move(part), kTimeColumns, rows * kMostStampValues);
    const size_t changes = in.remaining(kTimeChanges);
    thread_local Scratch<Stretch> buffer;
    Stretch* stretches = buffer.room_for(changes + 1);
    size_t end = 0;
    Ticks time = first;
    for (Stretch& stretch : std::span(stretches, changes)) {
        const uint32_t change = in.get(kTimeChanges);
        uint64_t length = change & kRowsField;
        Ticks ticks = change >> kTicksShift;
        if (length == kRowsField) length += in.get(kMoreRows);
        if (ticks == kTicksField) ticks += in.get_wide(kMoreTicks);
        if (ticks >= last - time) ByteReader::malformed();
        end += length + 1;
        stretch = {time, end - 1};
        time += ticks + 1;
    }
    if (end >= rows || time != last) ByteReader::malformed();
    in.finish();
    stretches[changes] = {time, rows};
    return RowTimes(stretches);
}

void decode_turns(std::string part, size_t rows, Turns& turns) {
    ColumnSetReader& in = stamp_reader();
    in.unpack(std::move(part), kTurnColumns, rows * kMostStampValues);
    std::vector<ThreadId> threads;
    turns.turns.resize(in.remaining(kTurnLengths));
    size_t end = 0;
    for (size_t i = 0; i < turns.turns.size(); ++i) {
        Turn& turn = turns.turns[i];
        const uint32_t length = in.get(kTurnLengths);
        if (length % 2 != 0) {
            const uint32_t number = in.get(kThreadNumbers);
            if (number == threads.size()) threads.push_back(static_cast<ThreadId>(in.get(kThreadIds)));
            if (number >= threads.size()) ByteReader::malformed();
            turn = {0, threads[number], static_cast<uint32_t>(number % kMaxLanes)};
        } else {
            if (i < 2) ByteReader::malformed();
            turn = turns.turns[i - 2];
        }
        end += length / 2 + 1;
        turn.end = static_cast<uint32_t>(end);
    }
    if (end != rows) ByteReader::malformed();
    in.finish();
    count_lane_rows(turns, threads.size());
}

}  // namespace memreel::store
