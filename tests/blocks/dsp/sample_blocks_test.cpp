// The blocks that work sample by sample, beyond their cases in dsp_cases.cpp.
#include <numbers>

#include "headrace/blocks/dsp/phase.h"
#include "headrace/tests/blocks/dsp/signal_models.h"

namespace headrace::test {
namespace {

using SampleBlocks = EachExecutor;

Flowgraph source_alone(const char* type, const std::vector<Setting>& settings) {
  return Flowgraph().add("block", type, settings).add("sink", "vector_sink").connect("block -> sink");
}

TEST(Phases, AreAsExactAsTheirHeaderSays) {
  double worst_phasor = 0;
  double worst_angle = 0;
  dsp::Phase phase = 0;
  for (int trial = 0; trial < 100000; ++trial, phase += 0x9E3779B97F4A7C15) {
    const dsp::Complex z = dsp::phasor(phase);
    const std::complex<double> wide(z.re, z.im);
    const double radians = static_cast<double>(phase) * 0x1p-63 * std::numbers::pi;
    worst_phasor = std::max(worst_phasor, std::abs(wide - std::polar(1.0, radians)));
    worst_angle = std::max(worst_angle, std::abs(dsp::angle_of(z) - std::arg(wide)));
  }
  EXPECT_LT(worst_phasor, 2e-7);
  EXPECT_LT(worst_angle, 4e-7);
}

TEST_P(SampleBlocks, WavesHaveTheirShapes) {
  const std::vector<std::pair<const char*, Signal>> shapes = {{"cosine", {3, 1, -1, 1}},
                                                              {"sine", {1, 3, 1, -1}},
                                                              {"square", {1, 1, 3, 3}},
                                                              {"triangle", {3, 2, 1, 2}},
                                                              {"sawtooth", {2, 2.5, 1, 1.5}}};
  for (const auto& [waveform, expected] : shapes) {
    SCOPED_TRACE(waveform);
    const std::vector<Setting> settings = {{"waveform", waveform}, {"frequency", 0.25}, {"amplitude", 2},
                                           {"offset", 1},          {"item", "f32"},     {"items", 4}};
    expect_close(signal_of(*run(source_alone("signal_source", settings))), expected);
  }
}

TEST_P(SampleBlocks, NoiseHasItsPowerAndIsWhite) {
  constexpr size_t kDraws = 50000;
  struct Kind {
    const char* item;
    const char* distribution;
    double power, kurtosis;
  };
  for (const Kind kind :
       {Kind{"f32", "gaussian", 4, 3}, Kind{"cf32", "gaussian", 4, 2}, Kind{"f32", "uniform", 4 / 3., 1.8}}) {
    const auto draw = [&](int seed) {
      return signal_of(*run(source_alone("noise_source", {{"item", kind.item},
                                                          {"distribution", kind.distribution},
                                                          {"amplitude", 2},
                                                          {"items", kDraws + 1},
                                                          {"seed", seed}})));
    };
    const Signal noise = draw(0);
    const Signal other = draw(1);
    std::complex<double> mean, with_next, with_other;
    double power = 0, fourth = 0;
    for (size_t n = 0; n < kDraws; ++n) {
      mean += noise[n];
      with_next += noise[n] * std::conj(noise[n + 1]);
      with_other += noise[n] * std::conj(other[n]);
      power += std::norm(noise[n]) / kDraws;
      fourth += std::norm(noise[n]) * std::norm(noise[n]) / kDraws;
    }
    EXPECT_NEAR(power / kind.power, 1, 0.03);
    EXPECT_NEAR(fourth / power / power, kind.kurtosis, 0.1);
    for (const auto sum : {mean, with_next, with_other}) EXPECT_LT(std::abs(sum) / kDraws / power, 0.02);
  }
}

TEST_P(SampleBlocks, ConversionRoundsClipsAndComesBack) {
  const Signal levels = {{-1, 1}, {2, -INFINITY}, {NAN, 0.25}, {0.00390626, -0.0039}};
  const auto codes = [&](const char* to) {
    const RunPtr done = run(through("convert", {{"to", to}}, levels, "cf32"));
    EXPECT_EQ(figure_of(*done, "block", "clipped").to_count(), 2);
    EXPECT_EQ(figure_of(*done, "block", "not_numbers").to_count(), 1);
    EXPECT_EQ(done->report("block").warnings.size(), 2);
    return recording_of(*done, "sink").bytes;
  };
  EXPECT_EQ(codes("cu8"), bytes_of<uint8_t>({0, 255, 255, 0, 128, 159, 128, 127}));
  EXPECT_EQ(codes("ci8"), bytes_of<int8_t>({-128, 127, 127, -128, 0, 32, 1, 0}));
  EXPECT_EQ(codes("ci16"), bytes_of<int16_t>({-32768, 32767, 32767, -32768, 0, 8192, 128, -128}));
  expect_close(signal_of(*run(through("convert", {}, {1, -2}, "f32"))), {1, -2}, 0);
  for (const char* item : {"cu8", "ci8", "ci16", "i16:2"}) {
    const Recording recording{random_bits(2000, 32, 1)};
    Flowgraph graph;
    graph.add("source", "vector_source", playing(item, recording)).add("there", "convert");
    graph.add("back", "convert", {{"to", item}}).add("sink", "vector_sink").connect("source -> there -> back -> sink");
    expect_recording(*run(graph), "sink", recording);
  }
}

TEST_P(SampleBlocks, TheDemodulatorGivesZeroWhereThereIsNoAngle) {
  const Signal in = {{-1, -1}, {1, 1}, 0, 1, NAN, 1, {0, 1}, INFINITY, {1, 1}};
  const RunPtr done = run(through("quadrature_demod", {}, in, "cf32"));
  expect_close(signal_of(*done), {0, std::numbers::pi, 0, 0, 0, 0, std::numbers::pi / 2, 0, 0});
  EXPECT_EQ(figure_of(*done, "block", "not_finite").to_count(), 4);
}

TEST_P(SampleBlocks, AToneChangesItsFrequencyWithoutAJump) {
  Flowgraph graph;
  graph.add("tone", "signal_source", {{"frequency", 0.01}}).add("demod", "quadrature_demod");
  graph.add("slow", "throttle", {{"rate", 1e5}}).add("sink", "vector_sink");
  const RunPtr live = start(graph.connect("tone -> demod -> slow -> sink").set({"ring_items", 101}));
  await_units(*live, "sink", 300);
  EXPECT_ERROR(InputError, "at most half the sample_rate", live->set("tone", {{"frequency", 0.6}}));
  live->set("tone", {{"frequency", -0.2}});
  await_units(*live, "sink", statistics_of(*live, "sink").units + 2000);
  live->stop();
  await(*live);
  const Signal turns = signal_of(*live);
  Signal expected = {0};
  while (turns.at(expected.size()).real() > 0) expected.emplace_back(0.02 * std::numbers::pi);
  EXPECT_GE(expected.size(), 300);
  expected.resize(turns.size(), -0.4 * std::numbers::pi);
  expect_close(turns, expected);
}

TEST_P(SampleBlocks, BranchesOfUnequalDelayMeetAgain) {
  const Signal in = random_signal(1500, "f32", 1);
  Signal taps(700);
  taps.back() = 1;
  Signal expected = resampled(resampled(in, taps, 1, 100), Signal(100, 1), 100, 1);
  for (size_t n = 0; n < in.size(); ++n) expected[n] += in[n];
  Flowgraph graph;
  graph.add("source", "vector_source", playing("f32", as_recording(in, "f32")))
      .add("down", "fft_filter", {{"taps", Value::list_of(taps)}, {"decimation", 100}})
      .add("up", "rational_resampler", {{"taps", Value::List(100, 1)}, {"interpolation", 100}})
      .add("sum", "add")
      .add("sink", "vector_sink")
      .connect("source -> down -> up -> sum.a")
      .connect("source -> sum.b")
      .connect("sum -> sink");
  for (uint64_t variant = 0; variant < 4; ++variant) {
    expect_close(signal_of(*run(variant_of(graph, variant))), expected);
  }
}

TEST_P(SampleBlocks, AChainWithoutFftsOrFeedbackGivesTheSameBitsEverywhere) {
  Flowgraph graph;
  graph.add("tone", "signal_source", {{"frequency", 0.013}, {"items", 600}})
      .add("noise", "noise_source", {{"distribution", "uniform"}})
      .add("mix", "multiply")
      .add("shift", "rotator", {{"frequency", -0.21}})
      .add("filter", "fir_filter", {{"taps", Value::list_of(random_signal(50, "cf32", 1))}, {"decimation", 3}})
      .add("demod", "quadrature_demod")
      .add("faster", "rational_resampler", {{"interpolation", 5}, {"decimation", 2}})
      .add("sink", "vector_sink")
      .connect("tone -> mix.a")
      .connect("noise -> mix.b")
      .connect("mix -> shift -> filter -> demod -> faster -> sink");
  const Signal expected = signal_of(*run_on_cpu(graph));
  ASSERT_EQ(expected.size(), 500);
  for (uint64_t variant = 0; variant < 4; ++variant) {
    expect_close(signal_of(*run(variant_of(graph, variant))), expected, 0);
  }
}

INSTANTIATE_FOR_EACH_EXECUTOR(SampleBlocks);

TEST(SampleBlockParams, AreChecked) {
  EXPECT_ERROR(InputError, "the items are f32", run_on_cpu(through("multiply_const", {{"factor", "1j"}}, {1}, "f32")));
  EXPECT_ERROR(InputError, "cf32 cannot become f32", run_on_cpu(through("convert", {{"to", "f32"}}, {1}, "cf32")));
  EXPECT_ERROR(InputError, "the type or format ci16", run_on_cpu(through("convert", {}, {1}, "i16")));
  EXPECT_ERROR(InputError, "carries i32; expected cu8", run_on_cpu(through("convert", {}, {1}, "i32")));
  EXPECT_ERROR(InputError, "'frequency' is 1000", run_on_cpu(through("rotator", {{"frequency", 1e3}}, {1}, "cf32")));
}

}  // namespace
}  // namespace headrace::test
