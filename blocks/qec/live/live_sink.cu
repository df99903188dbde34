#include <array>
#include <utility>

#include "headrace/blocks/net/link.h"
#include "headrace/blocks/qec/live/latency_histogram.h"
#include "headrace/blocks/qec/live/live_blocks.h"
#include "headrace/blocks/qec/live/request.h"
#include "headrace/blocks/qec/live/staged_items.h"
#include "headrace/core/clock.h"
#include "headrace/core/error.h"
#include "headrace/core/kernel_block.h"
#include "headrace/core/tally.h"

namespace headrace::qec {
namespace {

enum SinkTally : uint8_t { kReplies, kMostBusyDecoders, kFirstBucket };

/// Every thread of the team takes the same steps, on its own copy of the Progress, and they share only the bytes.
struct AnswerRequests {
  static constexpr uint32_t kTeamSize = 32;
  static constexpr uint32_t kHeaderWords = rpc::kHeaderBytes / 8;

  struct Progress {
    Request request;     ///< The last taken from the ring. Only a get is ever left here unanswered.
    uint64_t folded;     ///< Predictions taken.
    uint64_t discarded;  ///< The predictions before this one were cleared away before they came.
    uint64_t most_busy;
    uint32_t holds_request;
    uint32_t busy;

    HEADRACE_HOST_DEVICE bool awaits_prediction() const { return folded < request.windows; }
  };

  struct State {
    Progress progress;
    std::array<uint64_t, 16> small_correction;
  };

  using Scratch = StagedItems<Request, kTeamSize>;

  struct Queue {
    Span items;
    uint64_t used;

    HEADRACE_HOST_DEVICE bool is_spent() const { return used == items.count; }
  };

  /// All that a step uses, read once: in a GPU's registers it costs no further trips to memory.
  struct Step : Progress {
    Queue predictions;
    Queue requests;
    Queue copies;
    uint64_t* correction;
    uint64_t* tallies;
    Team team;
  };

  net::ReplyPath path;
  uint32_t observable_count;
  uint64_t* large_correction;  ///< Null if the state's own is large enough.

  HEADRACE_HOST_DEVICE void team_step(Work& work, Team team, State& state, Scratch& staged) const {
    uint64_t* correction = large_correction != nullptr ? large_correction : state.small_correction.data();
    const Input* in = work.in;
    Step step{state.progress,
              {in[0].items, in[0].consumed},
              {in[1].items, in[1].consumed},
              {work.out[0].items, work.out[0].produced},
              correction,
              work.tallies,
              team};
    step.requests.items.drop_front(step.requests.used);
    const uint64_t taken_before = std::exchange(step.requests.used, 0);
    bool lacks_room = false;
    while (step.holds_request != 0 || take_request(step, staged)) {
      if (step.request.reads_correction != 0) {
        fold(step);
        lacks_room = step.copies.items.present() && step.copies.is_spent();
        if (step.awaits_prediction() || lacks_room) break;
      }
      answer(step);
      step.holds_request = 0;
    }
    // Only now, so that no reply waits for it.
    fold(step);
    team.sync();
    if (!team.leads()) return;
    update_gauge(step);
    state.progress = step;
    work.in[0].consumed = step.predictions.used;
    work.in[1].consumed = taken_before + step.requests.used;
    work.out[0].produced = step.copies.used;
    work.call_again = lacks_room;
    if (step.requests.used > 0 && step.request.address.link != path.link) work.failed = true;
  }

  HEADRACE_HOST_DEVICE bool expects_input(const State& state) const {
    return state.progress.holds_request != 0 && state.progress.awaits_prediction();
  }

  HEADRACE_HOST_DEVICE bool take_request(Step& step, Scratch& staged) const {
    Queue& requests = step.requests;
    if (requests.is_spent()) return false;
    step.request = staged.fetch(requests.items, requests.used++, requests.items.count, step.team);
    step.holds_request = step.request.address.link == path.link ? 1 : 0;
    return step.holds_request != 0;
  }

  /// A prediction may overtake the request before its window, so it waits until its own enqueue has been seen.
  HEADRACE_HOST_DEVICE static void fold(Step& step) {
    Queue& predictions = step.predictions;
    auto* correction = reinterpret_cast<uint8_t*>(step.correction);
    const auto size = static_cast<uint32_t>(predictions.items.item_size);
    for (; step.awaits_prediction() && !predictions.is_spent(); ++step.folded) {
      const uint8_t* prediction = predictions.items.at(predictions.used++);
      if (step.folded < step.discarded) continue;
      HEADRACE_ROLLED
      for (uint32_t byte = step.team.rank; byte < size; byte += step.team.size) correction[byte] ^= prediction[byte];
    }
  }

  HEADRACE_HOST_DEVICE void answer(Step& step) const {
    const Request& request = step.request;
    // The accumulator and the decoder may have been given different models.
    const bool mismatched = request.reads_correction != 0 && request.result_bits != observable_count;
    const auto status = static_cast<uint32_t>(mismatched ? rpc::Status::kInternalError : request.status);
    const uint32_t result_bytes = mismatched ? 0 : (request.result_bits + 7) / 8;
    const net::SlotLabel label(request.address.sequence, request.is_answered * (rpc::kHeaderBytes + result_bytes));
    const uint64_t first = uint64_t{status} << 32 | rpc::kResponseMagic;
    const uint64_t second = uint64_t{request.request_id} << 32 | result_bytes;
    step.team.sync();
    net::write_slot(path.slots.reply(request.address.port, request.address.sequence), label, [&](uint32_t word) {
      uint64_t value = word == 0 ? first : second;
      value = word == 2 ? request.ptp_timestamp : value;
      if (word >= kHeaderWords) value = step.correction[word - kHeaderWords];
      return value;
    });
    if (request.is_answered != 0 && step.team.leads()) add_to_tally(step.tallies + kReplies);
    if (result_bytes > 0) note_correction(step);
    step.team.sync();
    if (request.clears_correction != 0) clear_correction(step);
  }

  HEADRACE_HOST_DEVICE void note_correction(Step& step) const {
    if (path.same_clock && step.team.leads()) {
      add_to_tally(step.tallies + kFirstBucket + latency_bucket(clock_ns() - step.request.address.arrived_ns));
    }
    const Span& copies = step.copies.items;
    if (!copies.present()) return;
    step.team.copy(copies.at(step.copies.used++), reinterpret_cast<const uint8_t*>(step.correction), copies.item_size);
  }

  HEADRACE_HOST_DEVICE void clear_correction(Step& step) const {
    step.discarded = step.request.windows;
    HEADRACE_ROLLED
    for (uint32_t word = step.team.rank; 64 * word < observable_count; word += step.team.size) {
      step.correction[word] = 0;
    }
    step.team.sync();
  }

  HEADRACE_HOST_DEVICE void update_gauge(Step& step) const {
    const bool busy = step.awaits_prediction();
    uint64_t now_busy = step.request.windows > 0 ? 1 : 0;
    if (busy != (step.busy != 0) && path.busy_decoders != nullptr) {
      const uint64_t before = atomic_add(path.busy_decoders, busy ? 1 : UINT64_MAX);
      if (busy) now_busy = before + 1;
    }
    step.busy = busy ? 1 : 0;
    if (now_busy <= step.most_busy) return;
    add_to_tally(step.tallies + kMostBusyDecoders, now_busy - step.most_busy);
    step.most_busy = now_busy;
  }
};

class LiveSink : public KernelBlock<AnswerRequests> {
 public:
  explicit LiveSink(const BlockSetup& setup) : KernelBlock(setup) {
    if (!setup.params.has("link") || !setup.is_connected("requests")) {
      throw InputError("to answer a link it needs both the parameter 'link' and the input 'requests'");
    }
    if (setup.params.given("windows_per_shot")) {
      throw InputError("windows_per_shot has no use behind a link: each get says when its shot ends");
    }
    link_name_ = setup.params.text("link");
    pace.fixed_rate = false;
    pace.tally_count = kFirstBucket + kLatencyBuckets;
  }

  void stop(const Ending& ending) override {
    if (ending.failed_here) throw InputError("link is {}, but its requests come from another", quote(link_name_));
  }

  void report_tallies(std::span<const uint64_t> tallies, Report& report) const override {
    report.figures.emplace_back("replies", tallies[kReplies]);
    report.figures.emplace_back("most_busy_decoders", tallies[kMostBusyDecoders]);
    report_latencies(tallies.subspan(kFirstBucket), report);
  }

 private:
  void prepare(const PlanContext& context) override {
    Block& block = context.find_block(link_name_);
    auto* link = dynamic_cast<net::Link*>(&block);
    if (link == nullptr) {
      throw InputError("link is {}, a {}; expected a source of requests", quote(link_name_), block.spec().name);
    }
    path_ = link->attach(device());
  }

  AnswerRequests make_kernel() override {
    const auto observables = static_cast<uint32_t>(inputs[0].type.length);
    const uint64_t words = divide_up(observables, 64);
    const bool small = words <= AnswerRequests::State{}.small_correction.size();
    return {path_, observables, small ? nullptr : arena().zeros<uint64_t>(words)};
  }

  std::string link_name_;
  net::ReplyPath path_;
};

}  // namespace

std::unique_ptr<Block> make_live_sink(const BlockSetup& setup) { return std::make_unique<LiveSink>(setup); }

}  // namespace headrace::qec
