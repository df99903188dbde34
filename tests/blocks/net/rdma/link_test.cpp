// flowgraphs/live_rdma.yaml, with a stand-in for the NIC on every executor, and over verbs.
#include <thread>

#include "headrace/runtime/flowgraph_yaml.h"
#include "headrace/tests/blocks/net/rdma/player.h"

namespace headrace::test {
namespace {

using namespace std::chrono_literals;

constexpr int kDropped = static_cast<int>(rpc::Status::kSyndromesDropped);

/// Nothing shows when the pages of lost frames are free again, and a frame sent sooner is rightly lost too. On a busy
/// machine the link's threads can wait tens of milliseconds for a core.
constexpr auto kTimeToFreePages = 1s;

struct Bench {
  std::string name;
  std::string executor;
  std::string memory;
  bool verbs = false;
  bool whole_words = true;

  friend std::ostream& operator<<(std::ostream& out, const Bench& bench) { return out << bench.name; }
};

std::vector<Bench> stand_in_benches() {
  std::vector<Bench> benches = {{"threads_by_completions", "threads", "host", false, false}};
  for (const ExecutorTarget& target : executor_targets()) {
    for (const std::string memory : {"host", "device", "pinned"}) {
      if (target.device.is_gpu() != (memory == "host")) {
        benches.push_back({target.executor + "_" + memory, target.executor, memory});
      }
    }
  }
  return benches;
}

class RdmaLink : public testing::TestWithParam<Bench> {
 protected:
  void SetUp() override {
    if (GetParam().verbs) {
      SKIP_WITHOUT_SOFT_ROCE();
    } else if (device().is_gpu()) {
      SKIP_WITHOUT_GPU();
    }
  }

  static Device device() { return GetParam().memory == "host" ? Device::cpu() : Device::gpu(); }

  Player& serve(uint32_t depth, std::vector<Setting> params = {}, const Shots& shots = Shots::of_repetition_code()) {
    const Bench& bench = GetParam();
    run_.reset();
    fake_.reset();
    if (!bench.verbs) fake_.emplace(device()).whole_words = bench.whole_words;
    params.insert(
        params.end(),
        {{"nic", bench.verbs ? soft_roce_device() : FakeNic::kName}, {"num_slots", depth}, {"memory", bench.memory}});
    Flowgraph graph = load_flowgraph(kLiveRdma, params);
    graph.set(bench.executor == "relaunch" ? Setting{"relaunch", true} : Setting{"executor", bench.executor});
    run_ = std::make_unique<headrace::Run>(graph, PlanOptions{.device = device(), .threads = 1});
    run_->start();
    if (!run_->wait_until_serving()) run_->wait();
    EXPECT_EQ(live_figure(*run_, "link", "memory").spelled(), bench.memory);
    if (!bench.verbs) return player_.emplace(*fake_, depth, shots);
    client_.emplace().meet(static_cast<uint16_t>(count("port")));
    return player_.emplace(*client_, depth, shots);
  }

  uint64_t count(std::string_view figure) const { return live_figure(*run_, "link", figure).to_count(); }
  uint64_t frames() const { return live_figure(*run_, "link", "frames_by_port").to_list().at(0).to_count(); }
  uint64_t losses() const {
    return count("overruns") + count("skipped_slots") + count("repeated_slots") + count("repeated_frames");
  }

  void finish() {
    run_->stop();
    await(*run_);
  }

  /// Once the link has caught up, the shot under way and the next may be lost. All after them are right.
  void expect_recovery() {
    ASSERT_TRUE(eventually([&] { return frames() >= player_->position; }));
    std::this_thread::sleep_for(kTimeToFreePages);
    for (int shot = 0; shot < 2; ++shot) {
      const int status = player_->finish_shot();
      EXPECT_TRUE(status == 0 || status == kDropped) << status;
    }
    player_->play_cleanly(10);
    finish();
  }

  std::optional<FakeNic> fake_;
  std::optional<VerbsClient> client_;
  std::optional<Player> player_;
  RunPtr run_;
};

TEST_P(RdmaLink, GivesTheCorrectionsThatAFileGives) {
  Player& player = serve(8);
  player.play_cleanly(100);
  finish();
  EXPECT_EQ(player.right_corrections, 100);
  EXPECT_EQ(player.reply_size, 256);
  EXPECT_EQ(losses() + count("doubted_replies"), 0);
}

TEST_P(RdmaLink, AnswersCudaqsExample) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const std::string config = reference_data("cudaq/config_nv_qldpc_relay.yml");
  const std::string path = reference_data("cudaq/syndromes_nv_qldpc_relay.txt");
  const Shots shots(config, 8, "file_source", {{"path", path}, {"format", "cudaq"}});
  Player& player = serve(64, {{"config", config}}, shots);
  player.play_cleanly(100);
  finish();
  EXPECT_EQ(player.right_corrections, 100);
}

TEST_P(RdmaLink, NeitherRepeatsNorDropsAtAnyDepth) {
  for (const uint32_t depth : {1, 2, 8, 64, 256}) {
    SCOPED_TRACE(depth);
    Player& player = serve(depth, {{"count_requests", true}});
    player.numbers_packets = true;
    player.play_cleanly(21 * depth / Shots::kFrames);
    finish();
    EXPECT_GE(player.position, 20 * depth);
    EXPECT_EQ(player.replies, player.position);
    EXPECT_EQ(frames(), player.position);
    EXPECT_EQ(losses() + count("request_id_gaps"), 0);
  }
}

TEST_P(RdmaLink, TakesBareFramesAndWholeSlotsAndPassesOverJunk) {
  Player& player = serve(8);
  for (const uint32_t size : {256, 0, 256, 0}) {
    player.padded_size = size;
    player.play_cleanly(4);
    player.write(Bytes(size + 8 - size / 2, 0xAB));
    ASSERT_EQ(player.finish_shot(), 0);
  }
  finish();
  EXPECT_EQ(live_figure(*run_, "rounds", "junk_frames").to_count(), 4);
  EXPECT_EQ(losses(), 0);
}

TEST_P(RdmaLink, ADroppedFrameCostsOneShot) {
  Player& player = serve(8);
  for (uint32_t lost = 0; lost < Shots::kRounds; ++lost) {
    player.play_cleanly(3);
    player.send(lost);
    player.drop();
    EXPECT_EQ(player.finish_shot(), kDropped);
  }
  player.play_cleanly(3);
  finish();
  EXPECT_EQ(count("skipped_slots"), Shots::kRounds);
  EXPECT_EQ(count("overruns"), 0);
}

/// Five frames from the middle of one shot to the middle of the next leave a window that looks whole.
TEST_P(RdmaLink, NeverAnswersFromTheHalvesOfTwoShots) {
  Player& player = serve(16);
  player.send(2);
  player.drop(Shots::kFrames);
  EXPECT_EQ(player.finish_shot(), kDropped);
  player.play_cleanly(5);
  finish();
  EXPECT_EQ(count("skipped_slots"), Shots::kFrames);
}

TEST_P(RdmaLink, SeesWholeLostLapsByPacketNumbers) {
  Player& player = serve(8);
  player.numbers_packets = true;
  player.play_cleanly(2);
  player.send(2);
  player.drop(8 * Shots::kFrames);
  EXPECT_EQ(player.finish_shot(), kDropped);
  EXPECT_EQ(count("skipped_slots"), 8 * Shots::kFrames);
  const int next = player.finish_shot();
  EXPECT_TRUE(next == 0 || next == kDropped) << next;
  player.play_cleanly(5);
  finish();
}

TEST_P(RdmaLink, DropsARepeatedRequestWhenItCounts) {
  Player& player = serve(8, {{"count_requests", true}});
  for (uint32_t repeated = 0; repeated < Shots::kRounds; ++repeated) {
    player.send(repeated + 1);
    player.write(player.frame(player.next_id - 1));
    EXPECT_EQ(player.finish_shot(), 0);
  }
  finish();
  EXPECT_EQ(count("repeated_frames"), Shots::kRounds);
}

TEST_P(RdmaLink, NeverTakesARepeatedWriteForTheNextLap) {
  Player& player = serve(8);
  player.send(2);
  ASSERT_EQ(player.status_of(1), 0);
  player.position += 7;
  player.write(player.frame(1));
  ASSERT_TRUE(eventually([&] { return frames() == player.position; }));
  std::this_thread::sleep_for(kTimeToFreePages);
  EXPECT_EQ(player.finish_shot(), kDropped);
  player.play_cleanly(5);
  finish();
  EXPECT_EQ(count("repeated_slots"), 1);
}

TEST_P(RdmaLink, RecoversFromAnOverrun) {
  Player& player = serve(8);
  player.play_cleanly(2);
  if (fake_) {
    // An eager poller has by then taken whichever lap it came upon.
    std::vector<rdma::Completion> held;
    while (held.size() < 27) {
      held.push_back({.length = 64, .immediate = player.next_slot()});
      fake_->land(held.back().immediate, player.frame(player.next_id++));
    }
    fake_->complete(held);
  }
  for (int burst = 0; !fake_ && burst < 100 && count("overruns") == 0; ++burst) player.send(43);
  expect_recovery();
  EXPECT_GT(count("overruns"), 0);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "raise num_slots", run_->report("link").warnings.at(0));
}

/// These need writes that are cut in two, or held apart from their completions.
class RdmaPages : public RdmaLink {};

TEST_P(RdmaPages, WaitsForTheTailAndIsNotMisledByLatePadding) {
  Player& player = serve(4);
  while (player.next_id < 20 * Shots::kFrames) {
    const uint32_t slot = player.next_slot();
    const Bytes frame = player.frame(player.next_id);
    // A get is whole without the last piece, and an enqueue has its bits there.
    fake_->land(slot, frame, 0, 56);
    std::this_thread::sleep_for(400us);
    fake_->land(slot, frame, 56);
    fake_->complete({{.length = 64, .immediate = slot}});
    ASSERT_EQ(player.status_of(player.next_id++), 0);
  }
  finish();
  EXPECT_EQ(player.right_corrections, 20);
}

TEST_P(RdmaPages, TakesAFrameBeforeItsCompletionButAnswersOnlyAfterIt) {
  Player& player = serve(8);
  fake_->land(0, player.frame(0));
  if (GetParam().whole_words) {
    EXPECT_TRUE(eventually([&] { return frames() == 1; }));
  }
  EXPECT_EQ(player.status_of(0, 20ms), -1);
  EXPECT_EQ(frames(), GetParam().whole_words ? 1 : 0);
  fake_->complete({{.length = 64}});
  EXPECT_EQ(player.status_of(0), 0);
  finish();
}

TEST_P(RdmaPages, WithdrawsACorrectionThatRestsOnAFrameThatNeverCompleted) {
  Player& player = serve(8);
  std::vector<rdma::Completion> held;
  for (; player.next_id < Shots::kFrames; ++player.next_id) {
    const uint32_t slot = player.next_slot();
    fake_->land(slot, player.frame(player.next_id));
    if (slot != 1) held.push_back({.length = 64, .immediate = slot});
  }
  if (GetParam().whole_words) {
    ASSERT_TRUE(eventually([&] { return frames() == Shots::kFrames; }));
  }
  fake_->complete(held);
  EXPECT_EQ(player.status_of(Shots::kRounds), kDropped);
  expect_recovery();
  EXPECT_EQ(count("doubted_replies"), GetParam().whole_words ? 1 : 0);
}

TEST_P(RdmaPages, TakesAWordThatStaysPoisonForALoss) {
  Player& player = serve(8);
  Bytes frame = player.frame(player.next_id++);
  std::memcpy(&frame[56], &fake_->poison, 8);
  player.write(frame);
  EXPECT_EQ(player.finish_shot(), kDropped);
  player.play_cleanly(3);
  finish();
  EXPECT_EQ(count("overruns"), 1);
}

TEST_P(RdmaPages, TakesALastByteThatMatchesThePoison) {
  Player& player = serve(8);
  player.padded_size = 0;
  Bytes frame = player.frame(0);
  frame.at(56) = static_cast<uint8_t>(fake_->poison);
  player.write(frame);
  EXPECT_EQ(player.status_of(0), 0);
  finish();
  EXPECT_EQ(losses(), 0);
}

TEST_P(RdmaPages, FailsIfThePeerHasAnotherRing) {
  serve(8);
  fake_->complete({{.length = 384}});
  EXPECT_ERROR(RunError, "the peer wrote a frame of 384 bytes, and a page holds 256", await(*run_));
  serve(8);
  fake_->complete({{.length = 64, .immediate = 8}});
  EXPECT_ERROR(RunError, "the peer wrote slot 8, and there are 8; give both ends the same num_slots", await(*run_));
}

INSTANTIATE_TEST_SUITE_P(StandIn, RdmaLink, testing::ValuesIn(stand_in_benches()), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(StandIn, RdmaPages, testing::ValuesIn(stand_in_benches()), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Verbs, RdmaLink, testing::Values(Bench{"soft_roce", "threads", "host", true}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace headrace::test
