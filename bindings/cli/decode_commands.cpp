// predict and count_mistakes take PyMatching's flags, and run as ordinary flowgraphs.
#include <filesystem>

#include "headrace/bindings/cli/commands.h"
#include "headrace/bindings/cli/supervise.h"
#include "headrace/blocks/io/file/file_format.h"

namespace headrace::cli {
namespace {

constexpr const char* kAppended = "in_includes_appended_observables";

std::vector<Flag> decode_flags(const char* in_format, const std::vector<Flag>& own) {
  std::vector<Flag> flags = {
      {.name = "dem", .value_name = "FILE", .help = "Stim's detector error model.", .required = true},
      {"in", "FILE", "The shots' detectors, or - for standard input.", "-"},
      {"in_format", "FORMAT", fmt::format("01, b8, r8, ptb64, hits or dets. Default: {}", in_format)},
      {kAppended, "", "Each shot's observables follow its detectors."},
      {"priors_in", "FILE", "Each shot's own probability for each error, as raw 64-bit floats."},
      {"out", "FILE", "Where the answer goes, or - for standard output.", "-"},
      {"confidence_out", "FILE", "Also write each shot's weight, agreeing solutions, gap and score."},
      {"confidence_out_format", "FORMAT", "text, or raw for four 32-bit floats a shot. Default: text"},
  };
  flags.insert(flags.end(), own.begin(), own.end());
  flags.push_back({.name = "set",
                   .value_name = "OPTION=VALUE",
                   .help = "Set one of the options that 'headrace blocks relay_bp_decoder' lists.",
                   .repeats = true});
  return with_run_flags(flags);
}

void add_counter(Flowgraph& graph, const std::string& name, const std::string& observables) {
  graph.add(name, "error_counter", {{"device", "cpu"}});
  graph.connect("decoder -> " + name + ".predictions").connect(observables + " -> " + name + ".observables");
}

/// The default formats are PyMatching's, whatever the file's name says, so a name that says otherwise is surely a slip.
/// On an input it would give nonsense. People call detectors of any format .dets, so that name tells nothing.
void check_extension(const Arguments& arguments, const std::string& flag, const char* default_format) {
  const bool is_given = arguments.has(flag + "_format");
  const std::string format = is_given ? arguments.text(flag + "_format") : default_format;
  const std::string extension = extension_of(arguments.text(flag));
  for (const std::string& named : file_format_names(FileAccess::kRead)) {
    if (named == format || named == name_of(FileFormat::kDets) || extension != "." + named) continue;
    const std::string slip = fmt::format("--{0} names a {1} file, but --{0}_format is {2}", flag, extension, format);
    if (!is_given && !flag.ends_with("out")) throw InputError("{} by default; give it", slip);
    print_warning(is_given ? slip : slip + " by default");
  }
}

/// The settings of the file block for --`flag` and its format.
std::vector<Setting> file_settings(const Arguments& arguments, const std::string& flag, const char* default_format,
                                   const char* dets_prefix) {
  check_extension(arguments, flag, default_format);
  const std::string format_flag = flag + "_format";
  return {arguments.as_setting("path", flag),
          arguments.has(format_flag) ? arguments.as_setting("format", format_flag) : Setting{"format", default_format},
          {"dets_prefix", dets_prefix}};
}

Flowgraph decode_graph(const Arguments& arguments, const char* in_format) {
  Flowgraph graph;
  graph.add("in", "file_source", file_settings(arguments, "in", in_format, "D"));
  graph.add("decoder", "relay_bp_decoder", decoder_settings(arguments)).connect("in -> decoder");
  if (arguments.has("priors_in")) {
    graph.add("priors_in", "file_source", {arguments.as_setting("path", "priors_in"), {"format", "raw"}});
    graph.connect("priors_in -> decoder.priors");
  }
  if (arguments.has("confidence_out")) {
    graph.add("confidence_out", "file_sink", file_settings(arguments, "confidence_out", "text", "L"));
    graph.connect("decoder.confidence -> confidence_out");
  } else if (arguments.has("confidence_out_format")) {
    throw InputError("--confidence_out_format has no use without --confidence_out");
  }
  // Even where nobody wants the count, the counter tells the source how many observables there are.
  if (arguments.has(kAppended)) add_counter(graph, "appended", "in.observables");
  return graph;
}

int decode(Run& run, const Arguments& arguments) {
  const Block& decoder = run.block("decoder");
  if (!arguments.has("quiet")) {
    print_diagnostic(fmt::format("Decoding on {}: {}\n", decoder.device().name(), decoder.description()));
  }
  return supervise(run, arguments, {.noun = "shots"});
}

int predict(const Arguments& arguments) {
  Flowgraph graph = decode_graph(arguments, "b8");
  graph.add("out", "file_sink", file_settings(arguments, "out", "01", "L"));
  Run run(graph.connect("decoder -> out"), plan_options(arguments));
  return decode(run, arguments);
}

int count_mistakes(const Arguments& arguments) {
  if (!arguments.has("obs_in") && !arguments.has(kAppended)) {
    throw InputError("count_mistakes needs the true observables: give --obs_in FILE or --{}", kAppended);
  }
  Flowgraph graph = decode_graph(arguments, "01");
  if (arguments.has("obs_in")) {
    graph.add("obs_in", "file_source", file_settings(arguments, "obs_in", "01", "L"));
    add_counter(graph, "counter", "obs_in");
    if (arguments.has(kAppended)) {
      print_warning("the mistakes are counted against --obs_in, and not the appended observables");
    }
  } else if (arguments.has("obs_in_format")) {
    print_warning("--obs_in_format has no use without --obs_in");
  }
  PlanOptions options = plan_options(arguments);
  reserve_output(options, arguments, "out");
  Run run(graph, options);
  const int status = decode(run, arguments);
  const char* counter = arguments.has("obs_in") ? "counter" : "appended";
  const Value mistakes = figure(run, counter, "mistakes");
  if (mistakes.is_none()) return status;
  const uint64_t shots = figure(run, counter, "shots").to_count();
  write_output(arguments, "out", fmt::format("{} / {}\n", mistakes.to_count(), shots));
  if (arguments.has("time") && shots > 0) {
    const double microseconds = 1e6 * run.statistics().seconds;
    print_diagnostic(fmt::format("Took {:.0f} us, {:.3g} us a shot.\n", microseconds, microseconds / double(shots)));
  }
  return status;
}

}  // namespace

std::vector<Command> decode_commands() {
  return {
      {"predict", "Decode shots with Relay-BP, and write the observables that flipped.", "",
       decode_flags("b8", {{"out_format", "FORMAT", "One of the same formats. Default: 01"}}),
       "--dem flowgraphs/data/bb72.dem --in flowgraphs/data/bb72_detectors.b8 --set stop_nconv=5", predict},
      {"count_mistakes", "Decode shots with Relay-BP, and print MISTAKES / SHOTS.", "",
       decode_flags("01", {{"obs_in", "FILE", "The shots' true observables."},
                           {"obs_in_format", "FORMAT", "One of the same formats. Default: 01"},
                           {"time", "", "Also print the time taken, to standard error."}}),
       "--dem flowgraphs/data/bb72.dem --in flowgraphs/data/bb72_detectors.b8 --in_format b8 "
       "--obs_in flowgraphs/data/bb72_observables.01",
       count_mistakes},
  };
}

}  // namespace headrace::cli
