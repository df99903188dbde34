#include "headrace/testbed/emulator/board.h"

#include <gtest/gtest.h>

#include <cstring>

#include "headrace/blocks/net/rpc.h"

namespace headrace::bridge {
namespace {

using Bytes = std::vector<uint8_t>;
using Ids = std::vector<uint32_t>;

/// Answers each frame with a padded header, once it has seen `silent_for` of them.
struct EchoLink final : DataLink {
  void prepare(const RdmaTarget& seen, uint32_t /*frame_bytes*/) override { target = seen; }

  void send(std::span<const uint8_t> frame, uint32_t copies) override {
    rpc::RequestHeader request;
    std::memcpy(&request, frame.data(), sizeof(request));
    ids.insert(ids.end(), copies, request.request_id);
    if (copies > 0) {
      due.push_back(
          {.result_len = result_bytes, .request_id = request.request_id, .ptp_timestamp = request.ptp_timestamp});
    }
  }

  std::span<const uint8_t> receive() override {
    if (due.empty() || ids.size() < silent_for) return {};
    std::memcpy(reply.data(), &due.front(), sizeof(due.front()));
    due.pop_front();
    return reply;
  }

  uint32_t result_bytes = 0;
  size_t silent_for = 0;
  RdmaTarget target;
  Ids ids;
  std::deque<rpc::ResponseHeader> due;
  Bytes reply = Bytes(256, 0xAB);
};

struct Rig {
  explicit Rig(PlayerOptions options = {})
      : board(link, std::move(options), 0x1000, [this](const std::string& text) { complaints += text; }) {}

  Packet ask(const Packet& request) { return decode_reply(board.answer(encode_request(request)), request).value(); }
  Code write(std::vector<Pair> pairs) { return ask({.command = Command::kWriteBlock, .pairs = std::move(pairs)}).code; }
  uint32_t read(uint32_t address) {
    return ask({.command = Command::kReadWord, .pairs = {{address}}}).pairs.at(0).value;
  }

  Sample sample(uint32_t row) {
    Sample found;
    for (uint32_t bank = 0; bank < kCaptureRam.banks; ++bank) {
      found.words.at(bank) = read(kCaptureRam.address(row, bank));
    }
    return found;
  }

  /// Windows of two beats, with these request ids.
  void play(const Ids& ids, uint32_t control = 0xD) {
    write({{kPlayerControl, 0}, {kWindowBytes, 128}, {kWindowCount, static_cast<uint32_t>(ids.size())}});
    for (uint32_t window = 0; window < ids.size(); ++window) write({{kPlayerRam.address(2 * window, 3), ids[window]}});
    write({{kCaptureControl, kCaptureReset}, {kCaptureControl, kCaptureEnable}, {kPlayerControl, control}});
    while (read(kPlaying) != 0) std::this_thread::yield();
  }

  EchoLink link;
  std::string complaints;
  Board board;
};

TEST(Board, MalformedPacketsGetTheirCodesAndChangeNothing) {
  Rig rig;
  Bytes huge{0x09, 1, 0, 7, 0, 0};
  huge.resize(6 + 8 * (kMostPairs + 1));
  const std::vector<std::pair<Bytes, Code>> cases{
      {{0x09, 1, 0, 7}, Code::kBadLength},
      {{0x55, 1, 0, 7, 0, 0, 0, 0, 0, 8}, Code::kBadCommand},
      {{0x04, 1, 0, 7, 0, 0, 0, 0, 0, 8}, Code::kBadLength},
      {{0x14, 1, 0, 7, 0, 0, 0, 0, 0, 8, 0}, Code::kBadLength},
      {{0x09, 1, 0, 7, 0, 0, 0, 0, 0, 8, 0, 0, 0, 1, 0}, Code::kBadLength},
      {{0x19, 1, 0, 7, 0, 0}, Code::kBadBlockSize},
      {huge, Code::kBadBlockSize},
      {{0x04, 0x81, 0, 7, 0, 0, 0, 0, 0, 8, 0, 0, 0, 1}, Code::kBadFlags},
      {{0x09, 1, 0, 7, 0, 0, 0, 0, 0, 8, 0, 0, 0, 1, 0, 0, 0, 9, 0, 0, 0, 1}, Code::kBadAddress},
      {{0x09, 1, 0, 7, 0, 0, 0, 0, 0, 8, 0, 0, 0, 1, 0x40, 0x10, 0, 0, 0, 0, 0, 1}, Code::kBadAddress},
  };
  for (const auto& [packet, code] : cases) {
    EXPECT_EQ(rig.board.answer(packet), (Bytes{packet[0], packet[1], 0, 7, static_cast<uint8_t>(code)}));
  }
  EXPECT_EQ(rig.board.answer({}), (Bytes{0, 0, 0, 0, 5}));
  EXPECT_EQ(rig.read(8), 0);
}

TEST(Board, ChecksSequencesOnRequestAndAllowsARetry) {
  Rig rig;
  const auto write = [&](uint16_t sequence) {
    return rig.ask({Command::kWriteWord, kAcknowledge | kCheckSequence, sequence, {}, {{8, sequence}}}).code;
  };
  for (const uint16_t sequence : {0xFFFF, 0, 1, 1}) EXPECT_EQ(write(sequence), Code::kSuccess);
  EXPECT_EQ(write(3), Code::kBadSequence);
  EXPECT_EQ(rig.read(8), 1);
}

TEST(Board, MemoryIsBounded) {
  Rig rig;
  EXPECT_EQ(rig.write({{kCaptureDepth, kDeepestCapture + 1}}), Code::kBufferFull);
  Code code = Code::kSuccess;
  for (uint32_t word = 0; word <= 1 << 16; ++word) code = rig.write({{0x1000'0000 + 4 * word, 1}});
  EXPECT_EQ(code, Code::kBufferFull);
}

TEST(Board, RefusesToPlayMoreThanTheRamHolds) {
  Rig rig;
  EXPECT_EQ(rig.write({{kWindowBytes, 128}, {kWindowCount, 257}, {kPlayerControl, 0xD}}), Code::kGeneralError);
  EXPECT_EQ(rig.complaints,
            "the player was started on 257 windows of 128 bytes; expected 1 to 512 beats of 64 bytes in all");
}

TEST(Board, PlaysAgainAfterAReloadAndStampsTimeOnRequest) {
  Rig rig;
  rig.write({{0x1000, 7}, {0x1004, 9}, {0x1008, 0x100}, {0x100C, 1}, {0x1010, 3}, {0x1014, 63}, {0x1028, 0x7F000001}});
  rig.play({10, 11, 12});
  EXPECT_EQ(rig.link.target, (RdmaTarget{{0x7F000001}, 7, 9, 0x1'0000'0100, 384, 64}));
  EXPECT_EQ(rig.read(kCaptureCount), 3);
  const Sample last = rig.sample(2);
  const PtpTime sent{last.words[5], last.words[4]};
  EXPECT_EQ(last.words[3], 12);
  EXPECT_NEAR(sent.seconds, static_cast<double>(time(nullptr)), 600);
  EXPECT_GE(last.time().ns(), sent.ns());

  rig.play({20, 21}, kPlayerRuns | kPlayerSinglePass);
  EXPECT_EQ(rig.link.ids, (Ids{10, 11, 12, 20, 21}));
  EXPECT_EQ(rig.read(kCaptureCount), 2);
  EXPECT_EQ(rig.sample(0).words[5], 0);
  EXPECT_FALSE(rig.sample(2).valid());
}

TEST(Board, ALongReplyTakesASampleForEachBeat) {
  Rig rig;
  rig.link.result_bytes = 41;
  rig.play({1});
  EXPECT_EQ(rig.read(kCaptureCount), 2);
  EXPECT_FALSE(rig.sample(0).last());
  EXPECT_TRUE(rig.sample(1).last());
  EXPECT_EQ(rig.sample(1).words[0], 0xAB);
}

TEST(Board, PassesCountRequestIdsOnAndFaultsGoByFrame) {
  Rig rig({.dropped = {1}, .repeated = {4}});
  rig.write({{kPasses, 3}});
  rig.play({10, 11}, kPlayerRuns);
  EXPECT_EQ(rig.link.ids, (Ids{10, 12, 13, 14, 14, 15}));
  EXPECT_EQ(rig.board.finish().unanswered, 0);
}

TEST(Board, OnlyAnOpenLoopGoesOnWithoutReplies) {
  Rig open({.open_loop = true});
  Rig closed({.reply_timeout_ns = 1'000'000});
  for (Rig* rig : {&open, &closed}) {
    rig->link.silent_for = 4;
    rig->play({1, 2, 3, 4});
  }
  EXPECT_EQ(open.read(kCaptureCount), 4);
  EXPECT_EQ(open.board.finish().most_in_flight, 4);
  EXPECT_EQ(closed.link.ids, (Ids{1, 2}));
  EXPECT_EQ(closed.complaints, "the server has twice been silent for 0.001 s");
}

TEST(Board, ReportsTheBurstThatFollowsADelay) {
  Rig rig({.open_loop = true, .delayed = {1}, .delay_ns = 20'000'000});
  rig.write({{kPlayerGap, 1000 * kTicksPerMicrosecond}});
  rig.play({1, 2, 3, 4, 5});
  const PlayerTotals& totals = rig.board.finish();
  EXPECT_GE(totals.longest_burst, 4);
  EXPECT_GE(totals.worst_lateness_ns, 20'000'000);
}

}  // namespace
}  // namespace headrace::bridge
