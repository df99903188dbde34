// The accumulator behind a link, for a decoder in sliding windows. It hands on each window once its rounds are in, and
// keeps only the measurements that later windows need.
#include <array>
#include <bit>

#include "headrace/blocks/qec/detector_parities.h"
#include "headrace/blocks/qec/live/accumulator_block.h"
#include "headrace/blocks/qec/live/live_blocks.h"
#include "headrace/blocks/qec/live/staged_frames.h"
#include "headrace/blocks/qec/model_params.h"
#include "headrace/blocks/qec/window/window_item.h"

namespace headrace::qec {
namespace {

/// The latest measurements of a shot, in a ring of bytes.
struct RecentMeasurements {
  uint8_t* bytes;
  uint64_t mask;

  HEADRACE_HOST_DEVICE uint8_t* at(uint64_t byte) const { return bytes + (byte & mask); }

  HEADRACE_HOST_DEVICE uint32_t eight_from(uint64_t bit) const {
    return (*at(bit / 8) | uint32_t{*at(bit / 8 + 1)} << 8) >> bit % 8 & 0xFF;
  }
};

struct AccumulateWindows {
  static constexpr uint32_t kTeamSize = StagedFrames::kTeamSize;

  struct State {
    BasicSession<uint64_t> session;
    WindowCursor awaited;  ///< The first window whose rounds are not all in.
    WindowCursor unsent;
    uint64_t completed;  ///< Windows of all shots so far.
    uint64_t sent;
    bool holds_frame;  ///< The first on offer has been handled, and stays until its windows have found room.
    std::array<uint8_t, 1024> small_ring;
  };

  struct Scratch {
    StagedFrames staged;
    BasicAppend<uint64_t> append;
  };

  BasicSessionRules<uint64_t> rules;
  WindowSchedule schedule;
  WindowCursor first_window;
  RecentMeasurements large_ring;  ///< Its bytes are null if the state's own ring is large enough.

  // With D_sparse the ring holds a whole shot. Without it these are null, and `lag` tells what a detector compares.
  DetectorParities parities;
  const uint32_t* needed_bits;  ///< By window.
  uint32_t lag;

  bool hurries;

  HEADRACE_HOST_DEVICE void team_step(Work& work, Team team, State& state, Scratch& scratch) const {
    const Span frames = work.in[0].items;
    const Span items = work.out[0].items;
    const uint64_t first_new = state.holds_frame ? 1 : 0;
    const uint64_t count = std::min(frames.count, first_new + work.out[1].items.count);
    const RecentMeasurements ring{large_ring.bytes != nullptr ? large_ring.bytes : state.small_ring.data(),
                                  large_ring.mask};
    uint64_t done = 0;
    uint64_t windows = 0;
    uint64_t waiting = 0;
    for (; done < count && waiting == 0 && !(hurries && windows > 0); ++done) {
      const FrameStart& frame = scratch.staged.fetch(frames, done, count, team);
      if (team.leads()) {
        scratch.append = done < first_new ? BasicAppend<uint64_t>{} : handle(frame, work, state, done - first_new);
      }
      team.sync();
      const BasicAppend<uint64_t> append = scratch.append;
      waiting = state.completed - state.sent;
      if (append.bit_count > 0) {
        StagedFrames::append_bits(
            frame, frames.at(done), append.bit_count, append.offset % 8,
            [&](uint32_t byte) { return ring.at(append.offset / 8 + byte); }, team);
      }
      team.sync();
      for (; waiting > 0 && windows < items.count; --waiting) {
        send(ring, state, items.at(windows++), items.item_size, team);
      }
    }
    if (!team.leads() || done == 0) return;
    state.holds_frame = waiting > 0;
    work.in[0].consumed = state.holds_frame ? done - 1 : done;
    work.out[0].produced = windows;
    work.out[1].produced = done - first_new;
  }

  /// A request counts every window that it completes, so that the sink takes their predictions without waiting for the
  /// next request. Otherwise one long enqueue could jam the rings.
  HEADRACE_HOST_DEVICE BasicAppend<uint64_t> handle(const FrameStart& frame, Work& work, State& state,
                                                    uint64_t index) const {
    Request request;
    const BasicAppend<uint64_t> append =
        state.session.handle(rules, frame.header, frame.words.data(), work.tallies, request);
    if (append.bit_count > 0) {
      if (append.offset == 0) state.awaited = state.unsent = first_window;
      const uint64_t fill = append.offset + append.bit_count;
      for (; !schedule.is_last(state.awaited) && bits_for(state.awaited) <= fill; ++state.completed) {
        schedule.advance(state.awaited);
      }
      if (append.completes_window) ++state.completed;
    }
    request.windows = state.completed;
    *work.out[1].items.at<Request>(index) = request;
    return append;
  }

  HEADRACE_HOST_DEVICE uint64_t bits_for(const WindowCursor& window) const {
    return needed_bits != nullptr ? needed_bits[window.index] : window.first_detector + window.shape.detectors;
  }

  HEADRACE_HOST_DEVICE void send(const RecentMeasurements& ring, State& state, uint8_t* item, uint64_t item_size,
                                 Team team) const {
    const uint64_t first = state.unsent.first_detector;
    const uint32_t detectors = state.unsent.shape.detectors;
    HEADRACE_ROLLED
    for (uint32_t byte = team.rank; sizeof(WindowHeader) + byte < item_size; byte += team.size) {
      const uint32_t bits = std::min(8U, detectors - std::min(detectors, 8 * byte));
      const uint32_t fired = bits == 0 ? 0 : eight_detectors(ring, first + uint64_t{8} * byte);
      item[sizeof(WindowHeader) + byte] = static_cast<uint8_t>(fired & ((1U << bits) - 1));
    }
    team.sync();
    if (team.leads()) {
      WindowHeader header{state.unsent.kind, first_window.kind, state.unsent.index == 0 ? 1U : 0U};
      if (!schedule.is_last(state.unsent)) {
        schedule.advance(state.unsent);
        header.next_kind = state.unsent.kind;
      }
      *reinterpret_cast<WindowHeader*>(item) = header;
      ++state.sent;
    }
    team.sync();
  }

  /// Those whose measurements are not yet in may come out as anything.
  HEADRACE_HOST_DEVICE uint32_t eight_detectors(const RecentMeasurements& ring, uint64_t first) const {
    if (parities.rows != nullptr) {
      const auto byte = static_cast<uint32_t>(first / 8);
      const bool straddles = first % 8 != 0 && 8 * (byte + 1) < parities.detector_count;
      return (parities.byte(ring.bytes, byte) | (straddles ? uint32_t{parities.byte(ring.bytes, byte + 1)} << 8 : 0)) >>
             first % 8;
    }
    const uint32_t own = ring.eight_from(first);
    if (lag == 0 || first + 8 <= lag) return own;
    return own ^ (first >= lag ? ring.eight_from(first - lag) : ring.eight_from(0) << (lag - first));
  }
};

class SlidingAccumulator : public LiveAccumulatorBlock<AccumulateWindows> {
 public:
  SlidingAccumulator(const BlockSetup& setup, const CudaqDecoder& decoder, const WindowOptions& options)
      : LiveAccumulatorBlock(setup, decoder),
        shot_bits_(shot_bits_of(decoder, setup.params)),
        plan_(plan_windows(*decoder.folded, options)) {
    outputs[0].type = window_item_type(plan_);
  }

 private:
  AccumulateWindows make_kernel() override {
    Arena host(Device::cpu());
    const WindowSchedule schedule = plan_.upload_schedule(host);
    AccumulateWindows kernel{.rules = {source().id, shot_bits_, plan_.observable_count},
                             .schedule = plan_.upload_schedule(arena()),
                             .lag = source().measurement_lag,
                             .hurries = hurries()};
    schedule.rewind(kernel.first_window);
    const uint64_t longest_enqueue = 8 * inputs[0].type.size();
    uint64_t kept_bits =
        plan_.largest_shape().detectors + kernel.lag + longest_enqueue + shot_bits_ - plan_.detector_count;
    if (source().detector_measurements.size() > 0) {
      kernel.parities = DetectorParities::upload(source().detector_measurements, shot_bits_, arena());
      kernel.needed_bits = arena().copy(bits_by_window(schedule));
      kept_bits = shot_bits_;
    }
    const uint64_t ring_bytes = std::bit_ceil(packed_size(kept_bits) + 2);
    const bool small = ring_bytes <= sizeof(AccumulateWindows::State::small_ring);
    kernel.large_ring = {small ? nullptr : arena().zeros<uint8_t>(ring_bytes), ring_bytes - 1};
    return kernel;
  }

  std::vector<uint32_t> bits_by_window(const WindowSchedule& schedule) const {
    std::vector<uint32_t> needs;
    WindowCursor window{};
    uint32_t needed = 0;
    uint64_t detector = 0;
    for (schedule.rewind(window); needs.size() < schedule.window_count; schedule.advance(window)) {
      for (; detector < window.first_detector + window.shape.detectors; ++detector) {
        for (const uint32_t bit : source().detector_measurements[detector]) needed = std::max(needed, bit + 1);
      }
      needs.push_back(needed);
    }
    return needs;
  }

  uint64_t shot_bits_;
  WindowPlan plan_;
};

}  // namespace

std::unique_ptr<Block> make_sliding_accumulator(const BlockSetup& setup, const CudaqDecoder& decoder,
                                                const WindowOptions& options) {
  return std::make_unique<SlidingAccumulator>(setup, decoder, options);
}

}  // namespace headrace::qec
