// The protocol, byte for byte: each status, junk, and losses. Starting a GPU run is dear, so each test holds many
// cases.
#include "headrace/blocks/net/shm_segment.h"
#include "headrace/tests/blocks/qec/live/live_support.h"

namespace headrace::test {
namespace {

constexpr int64_t kEcho = 5;  // Windows and corrections of 16 bits.
constexpr int64_t kWide = 6;  // Corrections that no slot holds.
constexpr uint32_t kWideBits = 2000;

const Bytes kWindow = raw_enqueue(kEcho, 16, {0xAB, 0xCD});
const Bytes kHalf = raw_enqueue(kEcho, 8, {0x5A});
const Bytes kGet = raw_get(kEcho, 16);
const Bytes kReset = raw_reset(kEcho);

void check_worked_examples(net::Client& client) {
  const Bytes enqueue = from_hex(
      "52515543 82bed87e 22000000 07000000 00000000 00000000 "
      "00000000 00000000 07000000 00000000 00000000 00000000 0a000000 00000000 0d02");
  const Bytes get =
      from_hex("52515543 a15b2d88 11000000 08000000 00000000 00000000 00000000 00000000 03000000 00000000 01");
  const Bytes reset = from_hex("52515543 cf597a97 08000000 09000000 00000000 00000000 01000000 00000000");
  EXPECT_EQ(exchange(client, enqueue), from_hex("53515543 00000000 00000000 07000000 00000000 00000000"));
  EXPECT_EQ(exchange(client, get), from_hex("53515543 00000000 01000000 08000000 00000000 00000000 02"));
  EXPECT_EQ(exchange(client, get), from_hex("53515543 04000000 00000000 08000000 00000000 00000000"));
  EXPECT_EQ(exchange(client, reset), from_hex("53515543 01000000 00000000 09000000 00000000 00000000"));

  const auto bytes = [](const net::RequestFrame& frame) { return Bytes(frame.bytes().begin(), frame.bytes().end()); };
  EXPECT_EQ(bytes(net::RequestFrame().set_enqueue(0, Bytes{0x0D, 0xFE}, 10).number(7)), enqueue);
  EXPECT_EQ(bytes(net::RequestFrame().set_get(0, 3).number(8)), get);
  EXPECT_EQ(bytes(net::RequestFrame().set_reset(1).number(9)), reset);
}

void check_harmless_refusals(net::Client& client) {
  EXPECT_REPLY(client, kWindow, 0);
  for (const Bytes& request : {kWindow, kGet, kReset, raw_reset(77)}) EXPECT_REPLY(client, with_arg_len(request, 7), 2);
  for (const int64_t id : {int64_t{1}, int64_t{-1}, kEcho + (int64_t{1} << 32)}) {
    EXPECT_REPLY(client, raw_enqueue(id, 0, {}), 1);
    EXPECT_REPLY(client, with_arg_len(raw_get(id, 16), 8), 1);
    EXPECT_REPLY(client, raw_reset(id), 1);
  }
  for (const uint32_t arg_len : {16U, 233U, UINT32_MAX}) EXPECT_REPLY(client, with_arg_len(kGet, arg_len), 2);
  EXPECT_REPLY(client, with_arg_len(kReset, 233), 2);
  for (const int64_t bits : {int64_t{0}, int64_t{-1}, int64_t{15}, int64_t{17}, 16 + (int64_t{1} << 32)}) {
    EXPECT_REPLY(client, raw_get(kEcho, bits), 2);
  }
  EXPECT_REPLY(client, kGet, 0, {0xAB, 0xCD});
}

void check_long_arguments(net::Client& client) {
  const auto padded = [](const Bytes& request) { return with_arg_len(resized(request, 256), 232); };
  EXPECT_REPLY(client, kHalf, 0);
  EXPECT_REPLY(client, padded(kReset), 0);
  EXPECT_REPLY(client, padded(kWindow), 0);
  EXPECT_REPLY(client, padded(kGet), 0, {0xAB, 0xCD});
}

void expect_failed_until_reset(net::Client& client) {
  EXPECT_REPLY(client, kGet, 3);
  EXPECT_REPLY(client, kWindow, 0);
  EXPECT_REPLY(client, raw_get(kEcho, 0), 2);
  EXPECT_REPLY(client, raw_get(kEcho, 15), 3);
  EXPECT_REPLY(client, kGet, 3);
  EXPECT_REPLY(client, kReset, 0);
  EXPECT_REPLY(client, kGet, 4);
  EXPECT_REPLY(client, kWindow, 0);
  EXPECT_REPLY(client, kGet, 0, {0xAB, 0xCD});
}

void check_failures(net::Client& client) {
  const std::vector<Bytes> malformed = {with_arg_len(kWindow, 8),
                                        with_arg_len(kWindow, 33),
                                        with_arg_len(kWindow, 233),
                                        with_arg_len(kWindow, ~0U),
                                        raw_enqueue(kEcho, 0, {}),
                                        raw_enqueue(kEcho, -8, {1}),
                                        raw_enqueue(kEcho, 8, {1}, 1),
                                        raw_enqueue(kEcho, INT64_MAX, {1}),
                                        with_arg_len(raw_enqueue(kEcho, (1 << 20) + 1, {1}), 1 << 18)};
  for (const Bytes& request : malformed) {
    SCOPED_TRACE(testing::PrintToString(request));
    EXPECT_REPLY(client, raw_enqueue(kEcho, 16, {0xFF, 0x01}), 0);
    EXPECT_REPLY(client, request, 2);
    expect_failed_until_reset(client);
  }
  SCOPED_TRACE("more bits than the window has room for");
  EXPECT_REPLY(client, kHalf, 0);
  EXPECT_REPLY(client, raw_enqueue(kEcho, 9, {1, 1}), 0);
  expect_failed_until_reset(client);
}

void check_gets(net::Client& client) {
  EXPECT_REPLY(client, kWindow, 0);
  EXPECT_REPLY(client, raw_get(kEcho, 16, 0), 0, {0xAB, 0xCD});
  EXPECT_REPLY(client, raw_get(kEcho, 16, 0), 0, {0xAB, 0xCD});
  EXPECT_REPLY(client, kHalf, 0);
  EXPECT_REPLY(client, raw_get(kEcho, 15), 2);
  EXPECT_REPLY(client, kGet, 4);  // Its reset is not applied.
  EXPECT_REPLY(client, kHalf, 0);
  EXPECT_REPLY(client, raw_get(kEcho, 16, 0x80), 0, {0xAB ^ 0x5A, 0xCD ^ 0x5A});
  EXPECT_REPLY(client, kGet, 4);

  EXPECT_REPLY(client, raw_get(kWide, kWideBits), 4);
  for (int half = 0; half < 2; ++half) {
    EXPECT_REPLY(client, raw_enqueue(kWide, kWideBits / 2, Bytes(kWideBits / 16)), 0);
  }
  EXPECT_REPLY(client, raw_get(kWide, kWideBits), 3);
}

using Protocol = EachExecutor;

TEST_P(Protocol, GivesEveryStatusOfTheTable) {
  for (const char* link : {"udp_source", "shm_source"}) {
    SCOPED_TRACE(link);
    ServiceGraph service(link);
    const std::string model = service.folder.write("lut.dem", "error(0.1) D0 D2 D3 D9 L1\nerror(0.1) D1 L2");
    service.decoder(0, "lut_decoder", {"model", model}).echo(kEcho, 16).echo(kWide, kWideBits);
    const RunPtr run = start(service.graph());
    net::Client client = client_of(*run);
    check_worked_examples(client);
    check_harmless_refusals(client);
    check_long_arguments(client);
    check_failures(client);
    check_gets(client);
    finish(*run);
    EXPECT_EQ(figure_of(*run, "rounds5", "overfull_windows").to_count(), 1);
  }
}

TEST_P(Protocol, CountsJunkAndGoesOn) {
  const RunPtr run = start(ServiceGraph("udp_source", {{"num_slots", 2}}).echo(kEcho, 16).graph());
  net::Client client = client_of(*run);
  Bytes bad_magic = kGet;
  bad_magic[0] ^= 1;
  const std::vector<Bytes> junk = {
      {}, {0x52}, resized(kGet, 7), bad_magic, raw_frame(0x6C45A6D6, 8, {kEcho}), Bytes(256, 0xFF)};
  EXPECT_REPLY(client, kHalf, 0);
  for (const Bytes& frame : junk) client.channel().send(frame);
  for (const Bytes& frame : {Bytes(257, 0xFF), Bytes(5000, 0)}) client.channel().send(frame);
  EXPECT_REPLY(client, kHalf, 0);
  EXPECT_REPLY(client, kGet, 0, {0x5A, 0x5A});

  // What a short frame lacks reads as zeros. It is answered so, but no correction may rest on the guess.
  EXPECT_REPLY(client, resized(kGet, 8), 2);
  EXPECT_REPLY(client, resized(kWindow, kWindow.size() - 1), 0);
  EXPECT_REPLY(client, kGet, 6);
  EXPECT_REPLY(client, kWindow, 0);
  EXPECT_REPLY(client, resized(kGet, kGet.size() - 1), 0, {0xAB, 0xCD});
  EXPECT_REPLY(client, kWindow, 0);
  EXPECT_REPLY(client, kGet, 6);

  // An oversized request is a loss.
  client.channel().send(resized(kGet, 257));
  EXPECT_REPLY(client, kWindow, 0);
  EXPECT_REPLY(client, kGet, 6);
  EXPECT_REPLY(client, kWindow, 0);
  EXPECT_REPLY(client, kGet, 0, {0xAB, 0xCD});

  finish(*run);
  EXPECT_EQ(figure_of(*run, "rounds5", "junk_frames").to_count(), junk.size());
  EXPECT_EQ(figure_of(*run, "rounds5", "short_frames").to_count(), 3);
  EXPECT_EQ(figure_of(*run, "rounds5", "damaged_shots").to_count(), 3);
  EXPECT_EQ(figure_of(*run, "link", "oversized_datagrams").to_count(), 3);
}

TEST_P(Protocol, SeesGapsAndRepeatsInCountedRequests) {
  const RunPtr run = start(ServiceGraph("shm_source", {{"count_requests", true}}).echo(kEcho, 16).echo(7, 16).graph());
  net::Client client = client_of(*run);
  net::Client neighbour = client_of(*run, 1);
  neighbour.enqueue_syndromes(7, Bytes{1, 2}, 16);
  neighbour.settle();

  // The count wraps, and a repeat is neither applied nor answered.
  EXPECT_REPLY(client, with_request_id(kHalf, UINT32_MAX), 0);
  client.channel().send(with_request_id(kHalf, UINT32_MAX));
  EXPECT_REPLY(client, with_request_id(raw_enqueue(kEcho, 8, {0x11}), 0), 0);
  EXPECT_REPLY(client, with_request_id(kGet, 1), 0, {0x5A, 0x11});

  // A whole window is lost, which nothing but the count shows.
  EXPECT_REPLY(client, with_request_id(kWindow, 2), 0);
  EXPECT_REPLY(client, with_request_id(raw_get(kEcho, 16, 0), 4), 6);
  EXPECT_REPLY(client, with_request_id(kHalf, 5), 0);
  EXPECT_REPLY(client, with_request_id(kGet, 6), 6);
  EXPECT_REPLY(client, with_request_id(kWindow, 7), 0);
  EXPECT_REPLY(client, with_request_id(kGet, 8), 0, {0xAB, 0xCD});

  EXPECT_REPLY(client, with_request_id(kHalf, 10), 0);
  EXPECT_REPLY(client, with_request_id(kReset, 11), 0);
  EXPECT_REPLY(client, with_request_id(kWindow, 12), 0);
  EXPECT_REPLY(client, with_request_id(kGet, 13), 0, {0xAB, 0xCD});
  EXPECT_EQ(correction(neighbour, 7, 16), Bytes({1, 2}));

  finish(*run);
  EXPECT_EQ(figure_of(*run, "link", "request_id_gaps").to_count(), 2);
  EXPECT_EQ(figure_of(*run, "link", "repeated_frames").to_count(), 1);
  EXPECT_EQ(figure_of(*run, "rounds5", "damaged_shots").to_count(), 2);
}

TEST_P(Protocol, SurvivesSlotsThatLieAndClientsThatDie) {
  const RunPtr run = start(ServiceGraph("shm_source", {{"num_slots", 4}}).echo(kEcho, 16).graph());
  // Each writer goes without noting its slot or waiting for the reply.
  const auto write_and_die = [&](const auto& write) {
    client_of(*run);
    const net::SegmentPort port(figure_of(*run, "link", "name").to_text(), 0);
    write(port.slots().request(0, *port.next_sequence()), *port.next_sequence());
  };
  const auto expect_shot = [&](int32_t status, const Bytes& result) {
    net::Client client = client_of(*run);
    EXPECT_REPLY(client, kHalf, 0);
    EXPECT_REPLY(client, kGet, status, result);
    EXPECT_REPLY(client, kReset, 0);
  };
  const auto size = static_cast<uint32_t>(kHalf.size());
  write_and_die(
      [&](uint64_t* slot, uint64_t next) { net::write_slot(slot, net::SlotLabel(next, size), kHalf.data()); });
  expect_shot(0, {0x5A, 0x5A});
  write_and_die([&](uint64_t* slot, uint64_t /*next*/) { store_relaxed(slot + net::kSlotHeaderWords, 123); });
  expect_shot(4, {});
  write_and_die(
      [&](uint64_t* slot, uint64_t next) { net::write_slot(slot, net::SlotLabel(next, size, true), kHalf.data()); });
  expect_shot(6, {});
  write_and_die([&](uint64_t* slot, uint64_t next) {
    store_release(slot, net::SlotLabel(next, net::SlotLabel::kLongestFrame).word(), Scope::kSystem);
  });
  expect_shot(6, {});

  net::Client client = client_of(*run);
  for (int frame = 0; frame < 10; ++frame) client.channel().send(Bytes(256, 0xFF));
  EXPECT_REPLY(client, kGet, 4);
  finish(*run);
  EXPECT_EQ(figure_of(*run, "link", "oversized_frames").to_count(), 1);
  EXPECT_EQ(figure_of(*run, "rounds5", "junk_frames").to_count(), 10);
}

INSTANTIATE_FOR_EACH_EXECUTOR(Protocol);

}  // namespace
}  // namespace headrace::test
