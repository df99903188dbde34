#include "headrace/tests/blocks/qec/window/window_support.h"

#include <algorithm>
#include <random>
#include <tuple>

#include "headrace/blocks/qec/decoder/relay_engines.h"
#include "headrace/core/bits.h"

namespace headrace::test {
namespace {

using qec::ErrorModel;

std::vector<uint32_t> as_vector(std::span<const uint32_t> row) { return {row.begin(), row.end()}; }

/// Those that begin in [first, end), in the order that docs/windows.md gives.
std::vector<uint32_t> errors_of_window(const ErrorModel& model, uint32_t first, uint32_t end) {
  std::vector<uint32_t> errors;
  for (uint32_t error = 0; error < model.error_count(); ++error) {
    const std::span<const uint32_t> row = model.detectors[error];
    if (row.empty() ? end == model.detector_count : row[0] >= first && row[0] < end) errors.push_back(error);
  }
  std::ranges::stable_sort(errors, {}, [&](uint32_t error) {
    return std::tuple(model.detectors[error].empty(), as_vector(model.detectors[error]),
                      as_vector(model.observables[error]), model.probabilities[error]);
  });
  return errors;
}

ErrorModel cut_window(const ErrorModel& model, const std::vector<uint32_t>& errors, uint32_t first, uint32_t end) {
  ErrorModel window{end - first, model.observable_count + model.detector_count};
  for (const uint32_t error : errors) {
    std::vector<uint32_t> seen;
    // What lies past the window tells errors apart as an observable does.
    std::vector<uint32_t> unseen = as_vector(model.observables[error]);
    for (const uint32_t detector : model.detectors[error]) {
      detector < end ? seen.push_back(detector - first) : unseen.push_back(model.observable_count + detector);
    }
    window.probabilities.push_back(model.probabilities[error]);
    window.detectors.push_back(seen);
    window.observables.push_back(unseen);
  }
  return window;
}

struct WindowAnswer {
  Bytes correction;
  uint8_t converged = 0;
  uint32_t iterations = 0;
};

WindowAnswer decode_one(qec::CpuEngine& engine, const ErrorModel& window, const uint8_t* shot, uint32_t first) {
  Bytes syndrome(packed_size(window.detector_count));
  for (uint32_t bit = 0; bit < window.detector_count; ++bit) {
    if (get_bit(shot, first + bit)) flip_bit(syndrome.data(), bit);
  }
  Bytes prediction(packed_size(window.observable_count));
  WindowAnswer answer{Bytes(packed_size(window.error_count()) + 1)};
  qec::ShotWindow one{engine.totals().shots,
                      1,
                      Span::of_array(syndrome.data(), 1, syndrome.size()),
                      Span::of_array(prediction.data(), 1, prediction.size()),
                      Span::of_array(&answer.converged, 1, 1),
                      Span::of_array(&answer.iterations, 1, sizeof answer.iterations),
                      Span::of_array(answer.correction.data(), 1, answer.correction.size() - 1)};
  while (one.finished == 0) engine.advance(one);
  return answer;
}

}  // namespace

std::string round_text(uint32_t detectors, uint32_t span, uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto probability = [&] { return 0.005 + 1e-5 * static_cast<double>(random() % 3000); };
  std::string text;
  for (uint32_t own = detectors; own-- > 0;) {
    text += fmt::format("detector({}, 0) D{}\n", own, own);
    text += fmt::format("error({}) D{} D{} L{}\n", probability(), own, (own + 1) % detectors, random() % 10);
    text += fmt::format("error({}) D{} L{}\n", probability() / 4, own, random() % 10);
    for (uint32_t later = 1; later < span; ++later) {
      text += fmt::format("error({}) D{} D{}\n", probability(), own, later * detectors + random() % detectors);
    }
  }
  return text + fmt::format("shift_detectors(0, 1) {}\n", detectors);
}

std::string repeat_text(uint64_t count, const std::string& body) {
  return fmt::format("repeat {} {{\n{}}}\n", count, body);
}

std::string uneven_model_text() {
  const std::string odd_round = "error(0.9) D1 D7 L2\nerror(0.8) L9\n" + round_text(5, 3, 3);
  return round_text(3, 2, 1) + repeat_text(3, repeat_text(7, round_text(5, 3, 2)) + odd_round) + round_text(5, 2, 4) +
         round_text(5, 1, 5);
}

std::vector<uint32_t> uneven_model_rounds() {
  std::vector<uint32_t> starts{0};
  for (uint32_t round = 0; round <= 3 * 8 + 2; ++round) starts.push_back(3 + 5 * round);
  return starts;
}

Answers decode_plainly(const ErrorModel& model, const std::vector<uint32_t>& round_starts, uint32_t window,
                       uint32_t commit, const qec::RelayOptions& options, Bytes shots) {
  const size_t shot_bytes = packed_size(model.detector_count);
  const size_t count = shots.size() / shot_bytes;
  const size_t prediction_bytes = packed_size(model.observable_count);
  const size_t correction_bytes = packed_size(model.error_count());
  Answers answers{Bytes(count * prediction_bytes), Bytes(count, 1), {}, Bytes(count * correction_bytes)};
  std::vector<uint32_t> iterations(count);
  ThreadPool pool(1);
  for (size_t round = 0, end = 0; end < model.detector_count; round += commit) {
    const uint32_t first = round_starts[round];
    end = round_starts[std::min(round + window, round_starts.size() - 1)];
    const std::vector<uint32_t> errors = errors_of_window(model, first, end);
    const ErrorModel cut = cut_window(model, errors, first, end);
    const auto engine = make_relay_engine(prepare(cut), options, pool, qec::Goal::kLatency);
    for (size_t shot = 0; shot < count; ++shot) {
      const WindowAnswer answer = decode_one(*engine, cut, &shots[shot * shot_bytes], first);
      answers.converged[shot] &= answer.converged;
      iterations[shot] += answer.iterations;
      for (size_t index = 0; index < errors.size(); ++index) {
        const uint32_t error = errors[index];
        if (!get_bit(answer.correction.data(), index)) continue;
        if (end < model.detector_count && model.detectors[error][0] >= round_starts[round + commit]) continue;
        flip_bit(&answers.corrections[shot * correction_bytes], error);
        for (const uint32_t bit : model.detectors[error]) flip_bit(&shots[shot * shot_bytes], bit);
        for (const uint32_t bit : model.observables[error]) {
          flip_bit(&answers.predictions[shot * prediction_bytes], bit);
        }
      }
    }
  }
  for (size_t shot = 0; shot < count; ++shot) {
    const bool explained = std::all_of(&shots[shot * shot_bytes], &shots[shot * shot_bytes] + shot_bytes,
                                       [](uint8_t byte) { return byte == 0; });
    EXPECT_TRUE(explained || answers.converged[shot] == 0) << "shot " << shot;
  }
  answers.iterations = bytes_of(iterations);
  return answers;
}

Bytes sampled_shots(const Setting& model, uint64_t count) {
  Flowgraph graph;
  graph.add("shots", "dem_sampler", {model, {"shots", count}}).add("keep", "vector_sink").connect("shots -> keep");
  return recording_of(*run_on_cpu(graph), "keep").bytes;
}

}  // namespace headrace::test
