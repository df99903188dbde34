#include <array>
#include <chrono>

#include "headrace/tests/support/graphs.h"

namespace headrace::test {
namespace {

class RelayBpDecoder : public EachExecutor {
 protected:
  /// A ring of detectors, each error flipping three, and a last detector that no error flips.
  std::string model_of(uint32_t detectors) const {
    std::string text = fmt::format("detector D{}\n", detectors);
    for (uint32_t error = 0; error < 3 * detectors; ++error) {
      const uint32_t first = error % detectors;
      text += fmt::format("error({}) D{} D{} D{} L{}\n", 0.02 + 0.005 * (error % 5), first,
                          (first + 1 + error / detectors) % detectors, (first + 7) % detectors, error % 3);
    }
    return folder.write(fmt::format("ring_{}.dem", detectors), text);
  }

  /// An empty shot, and then one that nothing explains.
  Flowgraph hopeless(uint32_t detectors, std::vector<Setting> settings) const {
    const std::string zeros(detectors, '0');
    settings.push_back({"model", model_of(detectors)});
    settings.push_back({"num_sets", 50'000'000});
    Flowgraph graph;
    graph.add("source", "vector_source", {{"values", Value::List{zeros + "0", zeros + "1"}}});
    return graph.add("decoder", "relay_bp_decoder", settings)
        .add("sink", "vector_sink")
        .connect("source -> decoder -> sink");
  }

  /// Endless shots, far enough apart that the decoder waits for each. Its thread blocks then watch the ring themselves.
  Flowgraph trickle(std::vector<Setting> settings, double shots_per_second = 4000) const {
    const Setting model{"model", model_of(kSizes.back())};
    settings.insert(settings.end(), {model, {"pre_iter", 6}, {"num_sets", 2}, {"set_max_iter", 5}});
    Flowgraph graph;
    graph.add("source", "dem_sampler", {model}).add("slowly", "throttle", {{"rate", shots_per_second}});
    graph.add("decoder", "relay_bp_decoder", settings).add("sink", "vector_sink").set({"ring_items", 4});
    return graph.connect("source.detectors -> slowly -> decoder");
  }

  /// For a warp, a thread block and a cluster.
  static constexpr std::array<uint32_t, 3> kSizes = {20, 100, 700};

  ScratchFolder folder;
};

TEST_P(RelayBpDecoder, RacesAsTheCpuDoes) {
  constexpr std::array kPorts = {"predictions", "converged", "iterations", "corrections"};
  for (const uint32_t detectors : kSizes) {
    const Setting model{"model", model_of(detectors)};
    std::vector<Setting> settings = {model, {"chains", 5}, {"pre_iter", 6}, {"num_sets", 3}, {"set_max_iter", 5}};
    Flowgraph graph;
    graph.add("source", "dem_sampler", {model, {"shots", 60}}).add("here", "relay_bp_decoder", settings);
    settings.push_back({"device", "cpu"});
    graph.add("cpu", "relay_bp_decoder", settings).set({"ring_items", 16});
    for (const std::string decoder : {"here", "cpu"}) {
      graph.connect("source.detectors -> " + decoder);
      for (const char* port : kPorts) {
        graph.add(decoder + port, "vector_sink").connect(fmt::format("{0}.{1} -> {0}{1}", decoder, port));
      }
    }
    const RunPtr done = run(graph);
    for (const std::string port : kPorts) expect_recording(*done, "here" + port, recording_of(*done, "cpu" + port));
    EXPECT_EQ(figure_of(*done, "here", "shots").to_count(), 60);
    EXPECT_EQ(done->report("here").figures, done->report("cpu").figures);
  }
}

TEST_P(RelayBpDecoder, DecodesShotsThatTrickleInUntilEitherSideEnds) {
  // One heat, several, the plain kernel, and a deadline that never runs out.
  const std::vector<std::vector<Setting>> races = {{{"chains", 5}},
                                                   {{"chains", 300}},
                                                   {{"chains", 3}, {"arithmetic", "f32"}},
                                                   {{"chains", 5}, {"deadline_us", 1e7}}};
  for (const std::vector<Setting>& race : races) {
    for (const char* port : {"predictions", "corrections"}) {
      Flowgraph source_ends = trickle(race);
      source_ends.set("source", {"shots", 10}).connect(fmt::format("decoder.{} -> sink", port));
      source_ends.add("other_reader", "null_sink").connect("slowly -> other_reader");
      const Recording expected = recording_of(*run_on_cpu(source_ends), "sink");
      const RunPtr done = run(source_ends);
      expect_recording(*done, "sink", expected);
      EXPECT_EQ(figure_of(*done, "decoder", "shots").to_count(), 10);

      Flowgraph reader_leaves = trickle(race);
      reader_leaves.add("first", "head", {{"items", 10}}).connect(fmt::format("decoder.{} -> first -> sink", port));
      expect_recording(*run(reader_leaves), "sink", expected);
    }
  }
}

TEST_P(RelayBpDecoder, EndsWhileItWaitsForAShot) {
  for (const bool aborts : {false, true}) {
    const RunPtr running = start(trickle({{"chains", 5}}, 20).connect("decoder -> sink"));
    await_units(*running, "decoder", 1);
    aborts ? running->abort() : running->stop();
    await(*running);
    EXPECT_EQ(figure_of(*running, "decoder", "shots").to_count(), statistics_of(*running, "decoder").units);
  }
  Flowgraph no_shots = trickle({{"chains", 5}});
  no_shots.set("source", {"shots", 0}).connect("decoder -> sink");
  EXPECT_EQ(figure_of(*run(no_shots), "decoder", "shots").to_count(), 0);
}

TEST_P(RelayBpDecoder, CountsMissedDeadlines) {
  for (const uint32_t detectors : kSizes) {
    const RunPtr done = run(hopeless(detectors, {{"chains", 4}, {"deadline_us", 20'000}}));
    EXPECT_EQ(figure_of(*done, "decoder", "missed_deadlines").to_count(), 1);
    EXPECT_EQ(figure_of(*done, "decoder", "unconverged").to_count(), 1);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "deadline_us ran out", done->report("decoder").warnings.at(0));
  }
}

TEST_P(RelayBpDecoder, AnAbortEndsAnEndlessShotWithoutAnAnswer) {
  for (const uint32_t detectors : kSizes) {
    const RunPtr running = start(hopeless(detectors, {{"chains", 4}}));
    ASSERT_TRUE(running->wait_until_serving());
    ASSERT_FALSE(running->wait_for(std::chrono::milliseconds(50)));
    running->abort();
    await(*running);
    EXPECT_LE(statistics_of(*running, "decoder").units, 1);
  }
}

INSTANTIATE_FOR_EACH_EXECUTOR(RelayBpDecoder);

}  // namespace
}  // namespace headrace::test
