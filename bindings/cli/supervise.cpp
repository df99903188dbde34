#include "headrace/bindings/cli/supervise.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <system_error>

#include "headrace/bindings/cli/live_report.h"
#include "headrace/bindings/cli/progress_bar.h"
#include "headrace/core/clock.h"
#include "headrace/core/replace_file.h"
#include "headrace/runtime/flowgraph_yaml.h"

namespace headrace::cli {
namespace {

constexpr std::chrono::milliseconds kGlance{100};
constexpr int kLiveDrainGlances = 4;

std::atomic<int> signals_received = 0;
std::atomic<bool> report_wanted = false;

void on_signal(int /*number*/) {
  // timeout(1) signals a process and then its group, which is one request.
  constexpr uint64_t kEchoNs = 20'000'000;
  static std::atomic<uint64_t> last_ns = 0;
  const uint64_t now = clock_ns();
  if (now - last_ns.exchange(now) < kEchoNs) return;
  // The third leaves even if a block never returns from its work.
  if (++signals_received > 2) _exit(kExitInterrupted);
}

void catch_signals() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup it stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  action.sa_handler = [](int /*number*/) { report_wanted = true; };
  sigaction(SIGUSR1, &action, nullptr);
}

void announce(const Run& run, bool quiet, const Supervision& supervision) {
  for (const PlannedBlock& planned : run.plan().blocks) {
    if (quiet || !planned.block->pace.live) continue;
    const Value endpoint = figure(run, planned.name, "endpoint");
    if (!endpoint.is_none()) print_diagnostic(fmt::format("{} listens on {}\n", planned.name, endpoint.spelled()));
  }
  if (supervision.on_serving) supervision.on_serving();
}

void watch(Run& run, bool quiet, const Supervision& supervision) {
  const bool prints_items = std::ranges::any_of(run.plan().blocks, &PlannedBlock::writes_standard_output);
  ProgressBar bar(supervision.noun, !quiet && !run.plan().live && !(prints_items && isatty(STDOUT_FILENO) != 0));
  int glances_since_stop = 0;
  for (int signals_handled = 0; !run.wait_for(kGlance);) {
    // Nobody waits long for a live answer, and one hard shot could hold the GPU for many seconds.
    if (run.plan().live && run.plan().resources->stopping && ++glances_since_stop == kLiveDrainGlances) run.abort();
    if (supervision.time_to_stop && supervision.time_to_stop()) run.stop();
    if (const int signals = signals_received; signals > signals_handled) {
      signals_handled = signals;
      bar.erase();
      print_diagnostic(signals == 1 ? "Draining. Interrupt again to abort.\n" : "Aborting.\n");
      signals == 1 ? run.stop() : run.abort();
    }
    if (report_wanted.exchange(false)) {
      bar.erase();
      const Statistics statistics = run.statistics();
      print_diagnostic(run.plan().live ? live_report(statistics) : statistics.to_table());
    }
    bar.update(run.progress());
  }
}

}  // namespace

std::vector<Flag> with_plan_flags(std::vector<Flag> own) {
  own.push_back({"device", "DEVICE", "Where blocks that name no device run: cpu, gpu, gpu:N or auto.", "auto"});
  own.push_back({"threads", "N", "The threads that CPU blocks spread their work over. 0 is one for each core.", "0"});
  return own;
}

std::vector<Flag> with_run_flags(std::vector<Flag> own) {
  own = with_plan_flags(std::move(own));
  own.push_back({"stats", "FILE.json", "Write each block's statistics and results as JSON."});
  own.push_back({"quiet", "", "Print only results, warnings and errors."});
  return own;
}

PlanOptions plan_options(const Arguments& arguments) {
  PlanOptions options{.threads = arguments.count("threads", PlanOptions::kMostThreads)};
  if (arguments.text("device") != "auto") options.device = Device::parse(arguments.text("device"));
  if (arguments.has("stats")) reserve_output(options, arguments, "stats");
  return options;
}

void reserve_output(PlanOptions& options, const Arguments& arguments, const std::string& flag) {
  const std::filesystem::path path = arguments.text(flag);
  options.other_outputs.push_back({"--" + flag, path.string()});
  if (path == "-") return;
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) throw InputError("--{}: '{}' is a folder", flag, path.string());
  const std::filesystem::path folder = std::filesystem::absolute(path, ignored).parent_path();
  if (access((std::filesystem::exists(path, ignored) ? path : folder).c_str(), W_OK) == 0) return;
  throw InputError("--{}: cannot write '{}': {}", flag, path.string(), errno_text());
}

void write_output(const Arguments& arguments, const std::string& flag, const std::string& text) {
  const std::string& path = arguments.text(flag);
  if (path == "-") {
    print_result(text);
    return;
  }
  try {
    replace_file(path, text);
  } catch (const Error& error) {
    throw RunError("--{}: {}", flag, error.what());
  }
}

std::vector<Setting> assignments(const Arguments& arguments) {
  std::vector<Setting> settings;
  for (const std::string& assignment : arguments.all("set")) {
    Setting setting = parse_assignment(assignment);
    if (std::ranges::count(settings, setting.name, &Setting::name) > 0) {
      throw InputError("{} is given twice", setting.origin);
    }
    settings.push_back(std::move(setting));
  }
  return settings;
}

std::vector<Setting> decoder_settings(const Arguments& arguments) {
  std::vector<Setting> options = assignments(arguments);
  for (const Setting& option : options) {
    if (option.name == "model") throw InputError("--set model would have no effect; give the model with --dem");
  }
  options.push_back(arguments.as_setting("model", "dem"));
  return options;
}

int supervise(Run& run, const Arguments& arguments, const Supervision& supervision) {
  catch_signals();
  run.start();
  const bool quiet = arguments.has("quiet");
  const bool serving = run.plan().live && run.wait_until_serving();
  if (serving) announce(run, quiet, supervision);
  watch(run, quiet, supervision);
  const Statistics statistics = run.statistics();
  if (serving && !quiet) print_diagnostic(live_report(statistics));
  for (const BlockStatistics& block : statistics.blocks) {
    for (const std::string& warning : block.report.warnings) {
      print_warning(fmt::format("block {}: {}", quote(block.name), warning));
    }
  }
  try {
    if (arguments.has("stats")) write_output(arguments, "stats", statistics.to_json());
  } catch (const RunError&) {
    run.wait();  // The run's own error comes first.
    throw;
  }
  run.wait();
  if (signals_received == 0 || run.plan().live || !run.incomplete()) return kExitSuccess;
  print_diagnostic("Interrupted: the results cover only the start of the input.\n");
  return kExitInterrupted;
}

Value figure(const Run& run, std::string_view block, std::string_view name) {
  for (const auto& [key, value] : run.report(block).figures) {
    if (key == name) return value;
  }
  return {};
}

}  // namespace headrace::cli
