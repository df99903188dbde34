// What the planner decides, and how it is drawn. These blocks allocate nothing, so a plan for a GPU needs none.
#include <algorithm>

#include "headrace/runtime/drawing.h"
#include "headrace/tests/support/graphs.h"

namespace headrace::test {
namespace {

using Lines = std::vector<std::string>;

Plan plan_for(const Flowgraph& graph, Device device = Device::cpu()) {
  return make_plan(graph, {.device = device, .threads = 1});
}

Lines rings_of(const Plan& plan) {
  Lines lines;
  for (const PlannedRing& ring : plan.rings) {
    const PlannedBlock& writer = plan.blocks[ring.writer.block];
    std::string line = fmt::format("{} on {}, {}:", writer.name, writer.block->device().name(), name_of(ring.space));
    for (const PortRef reader : ring.readers) line += " " + plan.blocks[reader.block].name;
    lines.push_back(line);
  }
  return lines;
}

/// source -> mix -> sink.
Flowgraph chain(const std::vector<Setting>& source = {}, const std::vector<Setting>& mix = {}) {
  Flowgraph graph;
  graph.add("sink", "vector_sink").add("mix", "test_mix", mix).add("source", "null_source", source);
  return graph.connect("source -> mix -> sink");
}

TEST(Plan, TypesTravelBothWaysThroughBlocksThatTakeAny) {
  Flowgraph graph;
  graph.add("source", "null_source").add("before", "head", {{"items", 1}}).add("mix", "test_mix");
  graph.add("aside", "host_to_cuda").add("sink", "null_sink");
  const Plan plan = plan_for(graph.connect("source -> before -> mix").connect("source -> aside -> sink"));
  ASSERT_EQ(plan.rings.size(), 4);
  for (const PlannedRing& ring : plan.rings) EXPECT_EQ(plan.output(ring.writer).type.name(), "u32");
  EXPECT_EQ(plan.blocks.back().block->inputs[0].type.name(), "u32");
}

TEST(Plan, APortInTheMiddleOfAChainBelongsToTheSideThatHasIt) {
  Flowgraph graph = chain().add("join", "test_mix").add("end", "null_sink");
  const Plan plan = plan_for(graph.connect("source -> mix.out -> join.b -> end").connect("source -> join.a"));
  EXPECT_EQ(rings_of(plan),
            (Lines{"source on cpu, host: mix join", "mix on cpu, host: sink join", "join on cpu, host: end"}));
  EXPECT_EQ(plan.rings[1].readers[1].port, 1);
}

TEST(Plan, ItemsStayInDeviceMemoryBetweenGpuBlocks) {
  EXPECT_EQ(rings_of(plan_for(chain(), Device::gpu())),
            (Lines{"source on gpu:0, device: mix", "mix on gpu:0, device: mix.out.to_host",
                   "mix.out.to_host on gpu:0, pinned: sink"}));
}

TEST(Plan, OneTransferServesEveryReaderOnTheOtherSide) {
  Flowgraph graph = chain({{"device", "cpu"}}).add("near", "vector_sink").add("far", "null_sink");
  const Plan plan = plan_for(graph.connect("source -> near").connect("source -> far"), Device::gpu());
  EXPECT_EQ(rings_of(plan),
            (Lines{"source on cpu, pinned: source.out.to_gpu:0 near", "source.out.to_gpu:0 on gpu:0, device: mix far",
                   "mix on gpu:0, device: mix.out.to_host", "mix.out.to_host on gpu:0, pinned: sink"}));
  EXPECT_EQ(std::ranges::count(plan.blocks, true, &PlannedBlock::inserted), 2);
}

TEST(Plan, TransfersThatTheUserPlacedAreNotDoubled) {
  Flowgraph graph;
  graph.add("source", "null_source", {{"item", "u8"}, {"device", "cpu"}}).add("up", "host_to_cuda");
  graph.add("down", "cuda_to_host").add("sink", "vector_sink").connect("source -> up -> down -> sink");
  EXPECT_EQ(rings_of(plan_for(graph, Device::gpu())),
            (Lines{"source on cpu, pinned: up", "up on gpu:0, device: down", "down on gpu:0, pinned: sink"}));
}

TEST(Plan, TheThreadsExecutorKeepsEveryBlockOnTheCpu) {
  const Flowgraph graph = chain({{"device", "auto"}}).set({"executor", "threads"});
  EXPECT_EQ(rings_of(make_plan(graph)), (Lines{"source on cpu, host: mix", "mix on cpu, host: sink"}));
  EXPECT_ERROR(InputError, "block 'mix': device is gpu:0, but the executor is threads", plan_for(graph, Device::gpu()));
}

TEST(Plan, SizesFollowTheHintsAndGrowToWhatTheGraphNeeds) {
  const Plan hinted = plan_for(chain({{"ring_items", 100}}, {{"give", 7}, {"batch", 3}}).set({"ring_items", 20}));
  EXPECT_EQ(hinted.rings[0].shape.capacity, 100);
  EXPECT_EQ(hinted.rings[1].shape.capacity, 21);
  EXPECT_EQ(hinted.blocks[0].batch, 50);
  EXPECT_EQ(hinted.blocks[1].batch, 3);

  const RingShape shape = plan_for(chain({{"ring_items", 1}}, {{"take", 8}, {"history", 5}})).rings[0].shape;
  EXPECT_GE(shape.capacity, 13);
  EXPECT_LE(shape.capacity, 14);
  EXPECT_EQ(shape.retention, 5);
  EXPECT_EQ(shape.overhang, 12);
}

TEST(Plan, OnlyRingsBehindASourceOfTagsCarryThem) {
  const Plan plan = plan_for(chain().add("tagger", "test_repeat").connect("source -> tagger -> mix.b"));
  ASSERT_EQ(rings_of(plan).size(), 3);
  for (const PlannedRing& ring : plan.rings) {
    EXPECT_EQ(ring.tag_capacity > 0, plan.blocks[ring.writer.block].name != "source");
  }
}

TEST(Plan, RefusesGraphsWithNoBlocksOrTwoOfOneName) {
  EXPECT_ERROR(InputError, "the flowgraph has no blocks", plan_for({}));
  EXPECT_ERROR(InputError, "there is already a block named 'mix'", chain().add("mix", "head"));
  for (const char* name : {"", " a", "a->b", "a\nb"}) {
    EXPECT_ERROR(InputError, "cannot name", chain().add(name, "head"));
  }
}

TEST(Plan, ABatchOfLargeUnitsDoesNotMakeARingTooLarge) {
  Flowgraph graph;
  graph.add("source", "null_source").add("mix", "test_mix", {{"take", 4096}}).connect("source -> mix");
  const Plan plan = plan_for(graph.set({"batch", 1 << 24}));
  EXPECT_EQ(plan.rings[0].shape.capacity * sizeof(uint32_t), 256 << 20);
}

TEST(Drawing, ShowsSidesAndRingSizes) {
  const Plan plan = plan_for(chain().set({"ring_items", 512}), Device::gpu());
  const std::string graphviz = to_graphviz(plan);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, R"(b1 [label="mix\ntest_mix\ngpu:0")", graphviz);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, R"(b0 -> b1 [label="out to a\n512 x u32\n2 KiB device"])", graphviz);
  const std::string mermaid = to_mermaid(plan);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, R"(b2["cuda_to_host<br>gpu:0"]:::gpu)", mermaid);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, R"(b2 -->|"out to in<br>512 x u32<br>2 KiB pinned"| b3)", mermaid);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "inserted by the planner", placement_table(plan));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "mix.out.to_host.out", ring_table(plan));
}

TEST(Drawing, NamesCannotBreakOutOfTheirLabels) {
  const Plan plan = plan_for(Flowgraph().add(R"(é"] <b>&#\)", "null_source", {{"item", "u8"}}));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, R"(label="é\"] <b>&amp;#\\\nnull_source\ncpu")", to_graphviz(plan));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, R"(b0["é#34;#93; #60;b#62;#38;#35;#92;<br>null_source<br>cpu"])",
                      to_mermaid(plan));
}

}  // namespace
}  // namespace headrace::test
