// Loading flowgraph files, and all that the loader and the planner refuse in them.
#include "headrace/runtime/flowgraph_yaml.h"

#include "headrace/tests/support/graphs.h"

namespace headrace::test {
namespace {

constexpr std::string_view kGraph = R"(headrace: 1
params: {count: 5, spare: 1}
blocks:
  source: {type: null_source, item: u32, items: $count}
  mix: {type: test_mix}
  sink: {type: null_sink}
connect:
  - source -> mix
  - mix -> sink
)";

class FlowgraphFile : public testing::Test {
 protected:
  Flowgraph load(std::string_view text, const std::vector<std::string>& assignments = {}) const {
    std::vector<Setting> overrides;
    for (const std::string& assignment : assignments) overrides.push_back(parse_assignment(assignment));
    return load_flowgraph(folder.write("graph.yaml", text), overrides);
  }

  Plan plan(std::string_view text, const std::vector<std::string>& assignments = {}) const {
    return make_plan(load(text, assignments), {.device = Device::cpu(), .threads = 1});
  }

  /// `message` starts with the line.
  void expect_refusal(std::string_view old_text, std::string_view new_text, const std::string& message) const {
    const std::string text = std::string(kGraph).replace(kGraph.find(old_text), old_text.size(), new_text);
    EXPECT_ERROR(InputError, folder.path("graph.yaml:") + message, plan(text));
  }

  /// The second sink is on line 5.
  Plan plan_copies(std::string_view first, std::string_view second) const {
    return plan(fmt::format(R"(headrace: 1
blocks:
  source: {{type: file_source, path: in.01}}
  first: {{type: file_sink, path: {}, format: "01"}}
  second: {{type: file_sink, path: {}, format: "01"}}
connect: [source -> first, source -> second])",
                            first, second));
  }

  ScratchFolder folder;
};

std::string setting(const Flowgraph& graph, size_t index) {
  return graph.blocks()[0].settings.at(index).value.spelled();
}

TEST_F(FlowgraphFile, ParamsAreSubstitutedAndOverridden) {
  EXPECT_EQ(plan(kGraph).blocks[0].block->pace.unit_limit, 5);
  EXPECT_EQ(plan(kGraph, {"count=1", "count=1e3"}).blocks[0].block->pace.unit_limit, 1000);
  EXPECT_TRUE(plan(kGraph, {"count=null"}).blocks[0].block->pace.endless);

  constexpr std::string_view kLists = R"(headrace: 1
params: {x: 1, kind: vector_source}
batch: $x
blocks: {source: {type: $kind, values: [$x, [$x, 010], $$x]}})";
  EXPECT_EQ(setting(load(kLists), 0), "[1, [1, 010], $x]");
  EXPECT_EQ(setting(load(kLists, {"x=[2, 3]"}), 0), "[[2, 3], [[2, 3], 010], $x]");
  EXPECT_EQ(setting(load(kLists, {"x=$$y"}), 0), "[$$y, [$$y, 010], $x]");
  EXPECT_EQ(
      setting(load("{headrace: 1, params: {x: a$$x}, blocks: {s: {type: vector_source, values: [$x, $$(1)$$x, 1$$]}}}"),
              0),
      "[a$x, $(1)$x, 1$]");
  EXPECT_EQ(load(kLists, {"x=a=b"}).settings().at(0).value, Value("a=b"));
}

TEST_F(FlowgraphFile, PathsAreRelativeToWhereTheyWereWritten) {
  constexpr std::string_view kPath = "{headrace: 1, params: {p: a.01}, blocks: {in: {type: file_source, path: PATH}}}";
  const auto path_of = [&](std::string_view path, const std::vector<std::string>& assignments = {}) {
    return setting(load(std::string(kPath).replace(kPath.find("PATH"), 4, path), assignments), 0);
  };
  EXPECT_EQ(path_of("b.01"), folder.path("b.01"));
  EXPECT_EQ(path_of("$p"), folder.path("a.01"));
  EXPECT_EQ(path_of("$p", {"p=c.01"}), "c.01");
  EXPECT_EQ(path_of("/d.01"), "/d.01");
  EXPECT_EQ(path_of("'-'"), "-");
}

TEST_F(FlowgraphFile, RefusesBadOverrides) {
  EXPECT_ERROR(InputError, "--set cont: unknown flowgraph parameter 'cont'; did you mean 'count'?",
               load(kGraph, {"cont=1"}));
  EXPECT_ERROR(InputError, "graph.yaml uses $spare", load(kGraph, {"spare=2"}));
  EXPECT_ERROR(InputError, "graph.yaml:4 ($count from --set count): block 'source': parameter 'items' is 'many'",
               plan(kGraph, {"count=many"}));
  EXPECT_ERROR(InputError, "--set 'count' is malformed; expected NAME=VALUE", parse_assignment("count"));
  EXPECT_ERROR(InputError, "--set '=1' is malformed", parse_assignment("=1"));
}

TEST_F(FlowgraphFile, RefusesWhatIsNoFlowgraph) {
  EXPECT_ERROR(InputError, "absent.yaml", load_flowgraph(folder.path("absent.yaml")));
  for (const char* text : {"", "[1]", "decoders: []"}) {
    EXPECT_ERROR(InputError, "lacks the line 'headrace: 1'", load(text));
  }
  EXPECT_ERROR(InputError, "expected a map of names to blocks", load("{headrace: 1, blocks: {}}"));
  EXPECT_ERROR(InputError, "expected 1, the format that this version of Headrace reads", load("headrace: 2"));
  EXPECT_ERROR(InputError, "did you mean 'blocks'?", load("{headrace: 1, block: {}}"));
  EXPECT_ERROR(InputError, "expected a map such as {type: null_sink}", load("{headrace: 1, blocks: {a: head}}"));
  expect_refusal("mix: {", "source: {", "5: ");
  expect_refusal("mix: {", "a.b: {", "5: 'a.b' cannot name a block");
  for (const char* chain : {"mix", "mix ->", "mix. -> sink", "mix -> -> sink"}) {
    expect_refusal("mix -> sink", chain, fmt::format("9: connection '{}' is malformed", chain));
  }
}

TEST_F(FlowgraphFile, SuggestsTheNearestName) {
  expect_refusal("null_sink", "nul_sink", "6: block 'sink': unknown block type 'nul_sink'; did you mean 'null_sink'?");
  expect_refusal("test_mix", "test_mix,\n    tak: 2", "6: block 'mix': unknown parameter 'tak'; did you mean 'take'?");
  expect_refusal("$count", "$cuont", "4: unknown flowgraph parameter 'cuont'; did you mean 'count'?");
  expect_refusal("-> sink", "-> snk", "9: unknown block 'snk'; did you mean 'sink'?");
  expect_refusal("-> sink", "-> sink.inn", "9: block 'sink': unknown input 'inn'; did you mean 'in'?");
  expect_refusal("mix ->", "mix.ot ->", "9: block 'mix': unknown output 'ot'; did you mean 'out'?");
  expect_refusal("-> mix", "-> mix.outt -> sink", "8: block 'mix': unknown port 'outt'; did you mean 'out'?");
  expect_refusal("blocks:", "executor: streams\nblocks:",
                 "3: parameter 'executor' has an unknown value 'streams'; did you mean 'stream'?");
}

TEST_F(FlowgraphFile, RefusesBadParameters) {
  expect_refusal("test_mix", "head", "5: block 'mix': parameter 'items' is missing. How many");
  expect_refusal("test_mix", "test_mix, batch: 0", "5: block 'mix': parameter 'batch' is 0; expected at least 1");
  expect_refusal("test_mix", "throttle, rate: 0", "5: block 'mix': parameter 'rate' is 0; expected a number above 0");
  expect_refusal("null_sink", "vector_sink, device: gpu",
                 "6: block 'sink': device is 'gpu', but vector_sink runs only on the CPU");
  expect_refusal("test_mix", "test_mix, device: tpu", "5: block 'mix': ");
  expect_refusal("test_mix", "test_mix, device: 'gpu:99'", "5: block 'mix': ");
  expect_refusal("test_mix", "test_mix, take: 2e9", "4: block 'source': the ring of output 'out' would hold ");
}

TEST_F(FlowgraphFile, RefusesBadConnections) {
  expect_refusal("u32", "f32", "8: item types do not match: source.out gives f32, but mix.a takes u32");
  expect_refusal("  - mix -> sink\n", "", "6: block 'sink': input 'in' is not connected; expected a connection such");
  expect_refusal("mix -> sink", "sink -> mix.b", "9: block 'sink' is a null_sink, which has no output");
  expect_refusal("mix -> sink", "mix -> source", "9: block 'source' is a null_source, which has no input");
  expect_refusal("mix -> sink", "mix -> sink\n  - source -> sink", "10: input sink.in is already fed by mix");
  expect_refusal("mix -> sink", "mix -> sink\n  - mix -> mix.b", "10: the connections form a cycle, mix -> mix;");
  expect_refusal("null_sink}\nconnect:", "test_mix}\nconnect:\n  - sink -> mix.b",
                 "10: the connections form a cycle, mix -> sink -> mix;");
  expect_refusal("sink: {", "lone: {type: null_source}\n  sink: {", "6: block 'lone': it is not connected to anything");
  EXPECT_ERROR(InputError, "block 'lone': nothing fixes the item type of 'out'; set 'item'",
               plan("{headrace: 1, blocks: {lone: {type: null_source}}}"));
  expect_refusal("$count", "1$count", "4: '1$count' holds a lone $. Only a whole value in a block can be $name or");
  expect_refusal("$count", "1$cuont", "4: '1$cuont' holds a lone $");
  expect_refusal("$count", "$$1$$$(2)", "4: '$$1$$$(2)' holds a lone $");
  EXPECT_ERROR(InputError, "write $$ for a plain $", plan("{headrace: 1, params: {a: $b, b: 1}, blocks: {}}"));
  EXPECT_ERROR(InputError, "write $$ for a plain $",
               plan("{headrace: 1, params: {a: 1}, blocks: {b: {type: file_sink, path: $a/b.01}}}"));
  expect_refusal("type: null_sink", "<<: {type: null_sink}", "6: YAML's merge key is not supported");
  expect_refusal("null_sink}\nconnect:", "test_mix, take_b: 2}\nconnect:\n  - source -> sink.b",
                 "8: the flowgraph would deadlock: branches meet at different rates, and sink.b would get 0.5 items");
}

TEST_F(FlowgraphFile, RefusesAnOutputThatIsAlsoAnInput) {
  const std::string input = folder.write("in.01", "01\n");
  std::filesystem::create_symlink(input, folder.path("soft"));
  std::filesystem::create_hard_link(input, folder.path("hard"));
  for (const char* path : {"in.01", "./in.01", "soft", "hard"}) {
    EXPECT_ERROR(
        InputError,
        fmt::format("graph.yaml:5: block 'second' would write to '{}', which is also an input, of block 'source'",
                    folder.path(path)),
        plan_copies("out", path));
  }
  EXPECT_ERROR(InputError, "also an input, of the flowgraph loader", plan_copies("out", "graph.yaml"));
  EXPECT_EQ(contents_of(input), "01\n");
}

TEST_F(FlowgraphFile, RefusesTwoWritersOfOneFileEvenIfItIsNew) {
  folder.write("in.01", "01\n");
  std::filesystem::create_directory_symlink(".", folder.path("here"));
  std::filesystem::create_symlink("out", folder.path("dangling"));
  for (const char* path : {"out", "here/out", "dangling"}) {
    EXPECT_ERROR(InputError, "graph.yaml:5: block 'first' and block 'second' would both write",
                 plan_copies("out", path));
  }
  EXPECT_ERROR(InputError, "would both write to standard output", plan_copies("'-'", "'-'"));
  EXPECT_EQ(plan_copies("/dev/null", "/dev/null").blocks.size(), 3);
  EXPECT_EQ(plan_copies("out", "other").blocks.size(), 3);
  EXPECT_FALSE(std::filesystem::exists(folder.path("out")));
}

}  // namespace
}  // namespace headrace::test
