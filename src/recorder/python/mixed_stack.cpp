#include "recorder/python/mixed_stack.hpp"

#include <optional>

#include "recorder/python/code_objects.hpp"

namespace memreel::recorder::python {
namespace {

using NativeFrames = std::span<const Unwinder::Frame>;
using PythonFrames = std::span<const FrameChain::Frame>;
using ring::MixedFrame;

// Gives each Python frame, from the innermost, an address in the native frame of the call that runs it.
class AnchorFinder {
public:
    AnchorFinder(const Interpreter& interpreter, NativeFrames native, PythonFrames python, uint64_t thread,
                 uint64_t& loop_frame_bytes)
        : interpreter_(interpreter),
          layout_(interpreter.layout),
          native_(native),
          python_(python),
          loop_frame_bytes_(loop_frame_bytes),
          next_(layout_.anchors == Anchors::kLoopAddresses ? native.size() : python.size()) {
        if (python.empty()) return;
        if (layout_.thread.cframe != 0) cframe_ = load(thread + layout_.thread.cframe);
        if (layout_.anchors == Anchors::kLoopAddresses) count_loops();
    }

    uint64_t anchor_of(size_t position) {
        switch (layout_.anchors) {
            case Anchors::kLoopAddresses: find_next_loop(); break;
            case Anchors::kCFramePerFrame: take_cframe(); break;
            case Anchors::kCFramePerCall:
                if (cframe_ != 0 && load(cframe_ + layout_.cframe.frame) == python_[position].address)
                    take_cframe();
                break;
            case Anchors::kEntryFrames:
                if (position < next_) find_entry_frame(position);
                break;
        }
        return anchor_;
    }

private:
    void take_cframe() {
        if (cframe_ != 0) anchor_ = std::exchange(cframe_, load(cframe_ + layout_.cframe.previous));
    }

    void find_entry_frame(size_t position) {
        for (next_ = position + 1; next_-- != 0;) {
            if (load<uint8_t>(python_[next_].address + layout_.frame.owner) < kFirstEntryOwner) continue;
            anchor_ = python_[next_].address;
            return;
        }
        next_ = 0;
    }

    uint64_t frame_bytes(size_t position) const {
        return position == 0 ? 0 : native_[position - 1].at.sp - native_[position].at.sp;
    }

    // The compiler moves the loop's rare paths out of its symbol. Calls from there are known only by the size
    // of their frame, so that test is used for no more frames than are missing.
    void count_loops() {
        size_t loops = 0;
        for (size_t position = 1; position < native_.size(); ++position) {
            if (!interpreter_.loop.contains(native_[position].at.pc)) continue;
            ++loops;
            // It is larger during a call that has arguments on the stack.
            if (loop_frame_bytes_ == 0 || frame_bytes(position) < loop_frame_bytes_)
                loop_frame_bytes_ = frame_bytes(position);
        }
        missing_loops_ = python_.size() - std::min(loops, python_.size());
    }

    void find_next_loop() {
        for (size_t position = next_; position-- != 0;) {
            const Caller& at = native_[position].at;
            if (!interpreter_.module.contains(at.pc)) continue;
            // Should no loop be found, the frames still belong outside what the interpreter has called.
            if (anchor_ == 0) anchor_ = at.sp;
            if (!interpreter_.loop.contains(at.pc)) {
                if (missing_loops_ == 0 || frame_bytes(position) != loop_frame_bytes_) continue;
                --missing_loops_;
            }
            anchor_ = at.sp;
            next_ = position;
            return;
        }
        next_ = 0;
    }

    const Interpreter& interpreter_;
    const Layout& layout_;
    NativeFrames native_;
    PythonFrames python_;
    uint64_t& loop_frame_bytes_;
    size_t next_;  // where the last search ended
    size_t missing_loops_ = 0;
    uint64_t cframe_ = 0;
    uint64_t anchor_ = 0;
};

// Nothing for a frame that sys._getframe would pass over: an entry frame, or one that is still being set up.
std::optional<MixedFrame> visible_frame(const Interpreter& interpreter, const FrameChain::Frame& frame) {
    const Layout& layout = interpreter.layout;
    const uint64_t code = frame.code & ~kReferenceTags;
    if (!layout.has_instruction_pointers()) {
        const int unit = layout.lines == ring::LineFormat::kSteps ? 1 : 2;
        return MixedFrame::python(code, static_cast<int32_t>(frame.instruction) * unit, generation_of(code));
    }
    const auto owner = load<uint8_t>(frame.address + layout.frame.owner);
    if (owner >= kFirstEntryOwner || code == 0 || load(code + kObjectType) != interpreter.code_type)
        return std::nullopt;
    const auto offset = static_cast<int32_t>(frame.instruction - (code + layout.code.size));
    if (owner != kOwnedByGenerator && offset < 2 * load<int32_t>(code + layout.code.first_traceable))
        return std::nullopt;
    return MixedFrame::python(code, offset, generation_of(code));
}

}  // namespace

void MixedStack::add_outer(MixedFrame frame) {
    if (depth_ == merged_.size()) {
        end_ = ring::StackEnd::kTruncated;
    } else {
        merged_[merged_.size() - ++depth_] = frame;
    }
}

// libc's frames outside all Python code are the same in every stack, and say nothing.
void MixedStack::drop_start_of_thread(const Interpreter& interpreter) {
    const auto first = std::ranges::find_if(frames(), [&](const MixedFrame& frame) {
        return frame.is_python() || !interpreter.libc.contains(frame.address);
    });
    if (first != frames().end() && first->is_python()) depth_ -= first - frames().begin();
}

void MixedStack::merge(const Interpreter& interpreter, const Unwinder& native, const FrameChain& chain,
                       uint64_t thread) {
    depth_ = 0;
    end_ = chain.is_cut() ? ring::StackEnd::kTruncated : native.end();
    const NativeFrames frames = native.frames();
    size_t left = frames.size();
    const auto add_native_up_to = [&](uint64_t anchor) {
        for (; left != 0 && frames[left - 1].at.sp <= anchor; --left) {
            const uint64_t pc = frames[left - 1].at.pc;
            if (!interpreter.owns(pc) && !interpreter.recorder.contains(pc)) add_outer({pc, 0});
        }
    };

    bool has_python = false;
    AnchorFinder anchors(interpreter, frames, chain.frames(), thread, loop_frame_bytes_);
    for (size_t position = chain.frames().size(); position-- != 0;) {
        const uint64_t anchor = anchors.anchor_of(position);
        const std::optional<MixedFrame> frame = visible_frame(interpreter, chain.frames()[position]);
        if (!frame) continue;
        add_native_up_to(anchor);
        add_outer(*frame);
        has_python = true;
    }
    if (!has_python && !interpreter.is_in_host) {
        // The outermost frame is `_start`, which `python` has like any other program.
        const NativeFrames inner = frames.subspan(std::min<size_t>(frames.size(), 1));
        const auto entry = std::ranges::find_if(
            inner, [&](const Unwinder::Frame& frame) { return interpreter.module.contains(frame.at.pc); });
        if (entry != inner.end()) {
            add_native_up_to(entry->at.sp);
            add_outer(MixedFrame::interpreter());
        }
    }
    if (!chain.is_cut()) add_native_up_to(UINT64_MAX);
    drop_start_of_thread(interpreter);
}

void MixedStack::send(const Layout& layout, uint32_t id, RingWriter& ring) {
    const auto comparable = std::span(sent_).first(std::exchange(sent_end_, end_) == end_ ? sent_depth_ : 0);
    const size_t shared = std::ranges::mismatch(frames(), comparable).in2 - comparable.begin();
    const auto others = frames().subspan(shared);
    for (const MixedFrame& frame : others) {
        if (frame.is_python() && frame != MixedFrame::interpreter())
            describe_code(layout, frame.address, ring);
    }
    const size_t fields = 2 + 2 * others.size();
    Word* out = ring.reserve(fields);
    *out++ = shared;
    *out++ = static_cast<Word>(end_);
    sent_depth_ = shared;
    for (const MixedFrame& frame : others) {
        *out++ = frame.address;
        *out++ = frame.place;
        sent_[sent_depth_++] = frame;
    }
    // It is no event, so it needs no time.
    ring.publish(Kind::kPythonStack, id, fields, 0);
}

}  // namespace memreel::recorder::python
