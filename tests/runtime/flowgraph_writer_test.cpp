#include "headrace/runtime/flowgraph_writer.h"

#include "headrace/runtime/flowgraph_yaml.h"
#include "headrace/tests/support/graphs.h"

namespace headrace::test {
namespace {

Flowgraph reloaded(const Flowgraph& graph) {
  const ScratchFolder folder;
  return load_flowgraph(folder.write("graph.yaml", flowgraph_to_yaml(graph)), {});
}

TEST(FlowgraphWriter, WritesWhatAPersonWould) {
  Flowgraph graph;
  graph.set({"batch", 1}).set({"batch", 4});
  graph.add("source", "vector_source", {{"item", "i32"}, {"values", Value::List{1, -2}}});
  graph.add("first", "head", {{"items", 5}, {"items", 1}}).add("sink", "vector_sink");
  graph.connect("source.out -> first.out -> sink");
  EXPECT_EQ(flowgraph_to_yaml(graph), R"(headrace: 1
batch: 4
blocks:
  source: {type: vector_source, item: i32, values: [1, -2]}
  first: {type: head, items: 1}
  sink: {type: vector_sink}
connect:
  - source.out -> first.out -> sink
)");
  EXPECT_EQ(recording_of(*run_on_cpu(reloaded(graph)), "sink").bytes, bytes_of(std::vector{1}));
}

TEST(FlowgraphWriter, KeepsAwkwardNamesAndValues) {
  Value::List values = {Value(), Value::List{}, Value::List{Value::List{"a", "b"}}};
  for (const char* text : {"",     " a",   "a ",  "null", "~",  "-",     "- a",        ">",  "$a",  "$$a",
                           "a: b", "a, b", "[a]", "#a",   "*a", "\"'\\", "a\n\tb\x01", "µs", "---", "..."}) {
    values.emplace_back(text);
  }
  const std::string name = "a: \"b\" #c";
  Flowgraph graph;
  graph.add(name, "vector_source", {{"values", values}, {"repeat", 0.1 + 0.2}}).add("null", "null_sink");
  const Flowgraph again = reloaded(graph.connect(name + " -> null"));
  EXPECT_EQ(again.blocks().at(0).name, name);
  EXPECT_EQ(again.blocks().at(0).settings.at(0).value, Value(values));
  EXPECT_EQ(again.blocks().at(0).settings.at(1).value.to_number(), 0.1 + 0.2);
  EXPECT_EQ(again.blocks().at(1).name, "null");
  EXPECT_EQ(again.connections().at(0).from.block, name);
  EXPECT_EQ(flowgraph_to_yaml(again), flowgraph_to_yaml(graph));
}

TEST(FlowgraphWriter, KeepsDollarSigns) {
  for (const char* text : {"$", "$p", "$$p", "a$p", "a${p}", "a$(1)", "a$$$(1)$"}) {
    Flowgraph graph;
    graph.params.push_back({.name = "p", .default_value = text});
    const Flowgraph again = reloaded(graph.add("out", "file_sink", {{"path", std::string("/") + text}}));
    EXPECT_EQ(again.params.at(0).default_value, Value(text));
    EXPECT_EQ(again.blocks().at(0).settings.at(0).value.to_text(), std::string("/") + text);
  }
}

TEST(FlowgraphWriter, AnchorsPathsButNotStandardStreams) {
  const Flowgraph again =
      reloaded(Flowgraph().add("in", "file_source", {{"path", "in.01"}}).add("out", "file_sink", {{"path", "-"}}));
  EXPECT_EQ(again.blocks().at(0).settings.at(0).value.to_text(), (std::filesystem::current_path() / "in.01").string());
  EXPECT_EQ(again.blocks().at(1).settings.at(0).value.to_text(), "-");
}

/// Saves a graph whose model exists only in memory, and gives the file in which the saved graph expects it.
std::string save_with_model(const ScratchFolder& folder, const std::string& name, std::string_view text) {
  const BlockSpec spec{.name = "reader",
                       .params = {{.name = "model", .type = ParamType::kInputFile, .accepts_bytes = true}},
                       .named_by = {"python", "m:Reader"}};
  const Value::Bytes model = std::make_shared<std::vector<uint8_t>>(text.begin(), text.end());
  save_flowgraph(Flowgraph().add("a", std::make_shared<BlockSpec>(spec), {{"model", model}}), folder.path(name));
  const std::string yaml = contents_of(folder.path(name));
  const size_t start = yaml.rfind(' ') + 1;
  return yaml.substr(start, yaml.rfind('}') - start);
}

TEST(FlowgraphWriter, SavesAnInputThatIsOnlyInMemoryBesideTheFile) {
  const ScratchFolder folder;
  const std::string model = save_with_model(folder, "g.yaml", "xx");
  EXPECT_EQ(contents_of(folder.path("g.yaml")),
            "headrace: 1\nblocks:\n  a: {python: \"m:Reader\", model: " + model + "}\n");
  EXPECT_TRUE(model.starts_with("g.") && model.ends_with(".model")) << model;
  EXPECT_EQ(contents_of(folder.path(model)), "xx");
  EXPECT_EQ(save_with_model(folder, "g.yaml", "xx"), model);
}

TEST(FlowgraphWriter, ChangesNoInputOfAnEarlierSave) {
  const ScratchFolder folder;
  const std::string first = save_with_model(folder, "g.yaml", "aa");
  const std::string second = save_with_model(folder, "g.yaml", "bb");
  const std::string of_the_same_stem = save_with_model(folder, "g.yml", "cc");
  folder.write(second, "BB");
  const std::string after_an_edit = save_with_model(folder, "g.yaml", "bb");
  EXPECT_EQ(contents_of(folder.path(first)), "aa");
  EXPECT_EQ(contents_of(folder.path(second)), "BB");
  EXPECT_EQ(contents_of(folder.path(of_the_same_stem)), "cc");
  EXPECT_EQ(contents_of(folder.path(after_an_edit)), "bb");
}

TEST(FlowgraphWriter, RefusesBytesThatAreNoWholeItems) {
  EXPECT_ERROR(InputError, "block 'source': a value of raw bytes cannot be written",
               flowgraph_to_yaml(Flowgraph().add("source", "vector_source", playing("u32", {{1, 2}}))));
}

}  // namespace
}  // namespace headrace::test
