// Hierarchical blocks, from files and from C++, and the arithmetic and saving that go with them.
#include "headrace/runtime/drawing.h"
#include "headrace/runtime/flowgraph_writer.h"
#include "headrace/runtime/flowgraph_yaml.h"
#include "headrace/runtime/formula.h"
#include "headrace/tests/support/graphs.h"

namespace headrace::test {
namespace {

constexpr std::string_view kCut = R"(headrace: 1
params: {keep: {help: How many.}}
inputs: {in: u8}
outputs: {out: u8}
blocks: {first: {type: head, items: $keep}}
connect: [self -> first -> self])";

constexpr std::string_view kHalves = R"(headrace: 1
params: {of: 4, log: unused.u8}
inputs: {in: any}
outputs: {half: any, all: {optional: true}}
blocks:
  cut: {subgraph: cut.yaml, keep: $(of / 2)}
  log: {type: file_sink, path: $log}
connect: [self.in -> cut -> self.half, self -> self.all, cut -> log])";

constexpr std::string_view kWhole = R"(headrace: 1
params: {count: 6, log: log.u8}
blocks:
  source: {type: vector_source, item: u8, values: [1, 2, 3, 4, 5]}
  split: {subgraph: parts/halves.yaml, of: $count, log: $log, batch: 2}
  half: {type: vector_sink}
  all: {type: vector_sink}
connect:
  - source -> split -> half
  - split.all -> all
)";

class Subgraphs : public testing::Test {
 protected:
  Subgraphs() { std::filesystem::create_directory(folder.path("parts")); }

  /// Replaces the text in whichever of the three files holds it.
  Flowgraph load(std::string_view old_text = "headrace", std::string_view new_text = "headrace") const {
    const auto write = [&](const char* name, std::string_view text) {
      const size_t at = text.find(old_text);
      return folder.write(
          name, at == text.npos ? std::string(text) : std::string(text).replace(at, old_text.size(), new_text));
    };
    write("parts/cut.yaml", kCut);
    write("parts/halves.yaml", kHalves);
    return load_flowgraph(write("whole.yaml", kWhole));
  }

  void expect_refusal(std::string_view old_text, std::string_view new_text, const std::string& message) const {
    EXPECT_ERROR(InputError, message, make_plan(load(old_text, new_text), {.device = Device::cpu(), .threads = 1}));
  }

  ScratchFolder folder;
};

TEST_F(Subgraphs, NestWithTheirParametersPathsAndPlacement) {
  const RunPtr run = run_on_cpu(load());
  expect_recording(*run, "half", {{1, 2, 3}});
  expect_recording(*run, "all", {{1, 2, 3, 4, 5}});
  EXPECT_EQ(contents_of(folder.path("log.u8")), "\x01\x02\x03");
  EXPECT_EQ(statistics_of(*run, "split/cut/first").units, 3);
  EXPECT_EQ(run->plan().hierarchy->find("split/cut/first")->params().count("batch"), 2);
  EXPECT_EQ(run->plan().hierarchy->path_of("log", "split/cut/first"), "split/log");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, R"x(graph [label="cut (cut)")x", to_graphviz(run->plan()));
  const std::string outline = placement_table(make_outline(load("batch: 2", "device: 'gpu:7'"), "cpu"));
  EXPECT_EQ(outline.find("gpu:7"), outline.rfind("gpu:7")) << "the file_sink stays on the CPU";
  EXPECT_LT(outline.find("gpu:7"), outline.size());
}

TEST_F(Subgraphs, ErrorsNameTheFileAndThePath) {
  expect_refusal("count: 6", "count: 5", "cut.yaml:5 ($keep): block 'split/cut/first': parameter 'items' is '2.5'");
  expect_refusal("$(of / 2)", "2", "halves.yaml uses $of");
  expect_refusal("keep: $(of / 2)", "batch: $of",
                 "halves.yaml:6: block 'split/cut': parameter 'keep' is missing. How many.");
  expect_refusal("of: $count", "off: 1", "whole.yaml:5: block 'split': unknown parameter 'off'; did you mean 'of'?");
  expect_refusal("item: u8", "item: i8", "source.out gives i8, but split/cut.in carries u8");
  expect_refusal("first -> self", "first", "'split/log': input 'in' needs items, but nothing feeds split/cut.out");
  expect_refusal("self -> first", "self.inn -> first", "inside block 'split/cut': block 'self': unknown input 'inn'");
  expect_refusal("source -> split", "split.all -> split", "form a cycle through split.");
  expect_refusal("inputs: {in: u8}", "executor: stream\ninputs: {in: u8}", "a subgraph cannot set 'executor'");
  expect_refusal("cut.yaml", "absent.yaml", "halves.yaml:6: cannot read ");
  expect_refusal("log: log.u8", "log: parts/cut.yaml", "also an input, of the flowgraph loader");
  expect_refusal("type: head", "subgraph: ../parts/halves.yaml", "cut.yaml:5: a subgraph includes itself: ");
  expect_refusal("type: head", "python: m:C", "block 'first': it would run the Python code 'm:C'; if you trust");
  expect_refusal("type: head", "type: head, python: m:C", "has both 'type' and 'python'");
  load();
  EXPECT_ERROR(InputError, "has ports, so it can only be a block", load_flowgraph(folder.path("parts/halves.yaml")));
}

TEST_F(Subgraphs, ASavedFolderCanMoveAndKeepsItsParams) {
  save_flowgraph(load(), folder.path("saved.yaml"));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, R"({subgraph: parts/halves.yaml, of: "$count", log: "$log")",
                      contents_of(folder.path("saved.yaml")));
  const ScratchFolder moved;
  std::filesystem::copy(folder.path(""), moved.path(""), std::filesystem::copy_options::recursive);
  expect_recording(*run_on_cpu(load_flowgraph(moved.path("saved.yaml"), {{"count", 2}})), "half", {{1}});
  EXPECT_EQ(contents_of(moved.path("log.u8")), "\x01");
}

/// `stages` heads in a row, each in a subgraph within the last.
std::shared_ptr<const BlockSpec> cascade() {
  BlockSpec spec{.name = "cascade",
                 .inputs = {{.name = "in"}},
                 .outputs = {{.name = "out"}},
                 .params = {{.name = "stages", .type = ParamType::kNumber}}};
  spec.subgraph = [](const Params& params) {
    const double stages = params.number("stages");
    if (stages == 0) return Flowgraph().connect("self -> self");
    return Flowgraph()
        .add("stage", "head", {{"items", 2}})
        .add("rest", cascade(), {{"stages", stages - 1}})
        .connect("self -> stage -> rest -> self");
  };
  return std::make_shared<const BlockSpec>(spec);
}

Flowgraph through_cascade(double stages) {
  Flowgraph graph;
  graph.add("source", "vector_source", playing("u8", {{7, 8, 9}})).add("chain", cascade(), {{"stages", stages}});
  return graph.add("sink", "vector_sink").connect("source -> chain -> sink");
}

TEST_F(Subgraphs, OneFromAFunctionMayHoldItsOwnTypeButNotForEver) {
  EXPECT_EQ(statistics_of(*run_on_cpu(through_cascade(2)), "chain/rest/stage").units, 2);
  EXPECT_ERROR(InputError, "block 'chain': cascade includes itself: cascade -> cascade",
               Hierarchy{through_cascade(-1)});
  const std::string yaml = flowgraph_to_yaml(through_cascade(2));
  const Flowgraph again = load_flowgraph(folder.write("inline.yaml", yaml));
  expect_recording(*run_on_cpu(again), "sink", {{7, 8}});
  EXPECT_EQ(flowgraph_to_yaml(again), yaml);
}

TEST_F(Subgraphs, LiveChangesReachJustTheInnerSettingsThatDiffer) {
  const LoadOptions options{[](const std::string& reference, const std::filesystem::path& /*folder*/) {
    return std::make_shared<const BlockSpec>(
        BlockSpec{.name = reference,
                  .params = {{.name = "gain", .type = ParamType::kNumber, .live = true},
                             {.name = "size", .type = ParamType::kCount}}});
  }};
  const std::string file = folder.write("amp.yaml", R"(headrace: 1
params: {volume: 1, size: 1}
blocks: {a: {python: m:A, gain: $(2 * volume), size: $size}, b: {python: m:B, gain: $size}})");
  Hierarchy hierarchy(Flowgraph().add("amp", load_subgraph(file, options)));
  std::string seen;
  const auto note = [&](const std::vector<Hierarchy::BlockSettings>& changes) {
    for (const auto& [block, settings] : changes) {
      for (const Setting& setting : settings) {
        seen += fmt::format("{}.{}={} ", block, setting.name, setting.value.spelled());
      }
    }
  };
  EXPECT_ERROR(InputError, "no", hierarchy.change("amp", {{"volume", 3}}, [](const auto&) { throw InputError("no"); }));
  for (const int volume : {3, 3, 1}) hierarchy.change("amp", {{"volume", volume}}, note);
  EXPECT_EQ(seen, "amp/a.gain=6 amp/a.gain=2 ");
  EXPECT_ERROR(InputError, "block 'amp': parameter 'size' is not live", hierarchy.change("amp", {{"size", 2}}, note));
}

TEST(Formula, DoesArithmeticAndExplainsWhatItCannot) {
  const ParamLookup lookup = [](std::string_view name) { return Value(name == "rate" ? "4.8e5" : "many"); };
  const std::vector<std::pair<const char*, double>> rows = {{"$(rate/10/2)", 24e3},
                                                            {"$(1 - 2 - 3 * -(1 + 1))", 5},
                                                            {"$($rate-1e+5)", 38e4},
                                                            {"$(floor(pi) + round(2.5e-1) + ceil(.1))", 4}};
  for (const auto& [text, number] : rows) EXPECT_EQ(evaluate(text, lookup), Value(number)) << text;
  const std::vector<std::pair<std::string, const char*>> refusals = {{"$(1 / (1 / 0))", "divides by zero"},
                                                                     {"$(1 +)", "found ')'; expected a number"},
                                                                     {"$(1", "found the end"},
                                                                     {"$(1) + 2", "expected nothing after"},
                                                                     {"$(x)", "x is 'many'"},
                                                                     {"$(2rate)", "a term is '2rate'"},
                                                                     {"$(sin(1))", "unknown function 'sin'"},
                                                                     {"$" + std::string(9999, '('), "more than 1000"}};
  for (const auto& row : refusals) EXPECT_ERROR(InputError, row.second, evaluate(row.first, lookup));
}

}  // namespace
}  // namespace headrace::test
