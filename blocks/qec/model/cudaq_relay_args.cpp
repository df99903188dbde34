#include "headrace/blocks/qec/model/cudaq_relay_args.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "headrace/core/error.h"

namespace headrace::qec::detail {
namespace {

constexpr uint32_t kCudaqMaxIterations = 30;
constexpr uint64_t kCudaqSeed = 42;

/// What a value of bp_method selects.
struct Method {
  enum Memory : uint8_t { kNone, kUniform, kDisordered };

  BpMethod checks;
  Memory memory;
};

constexpr auto kMethods = std::to_array<Method>({
    {BpMethod::kSumProduct, Method::kNone},
    {BpMethod::kMinSum, Method::kNone},
    {BpMethod::kMinSum, Method::kUniform},
    {BpMethod::kMinSum, Method::kDisordered},
    {BpMethod::kSumProduct, Method::kUniform},
    {BpMethod::kSumProduct, Method::kDisordered},
});

struct KeyRemark {
  std::string_view key;
  std::string_view reason;
};

constexpr auto kUnsupported = std::to_array<KeyRemark>({
    {"O", "observables belong in O_sparse"},
});

constexpr std::string_view kTuning = "it only tunes NVIDIA's decoder";
constexpr auto kIdle = std::to_array<KeyRemark>({
    {"n_threads", kTuning},
    {"bp_batch_size", kTuning},
    {"osd_batch_size", kTuning},
    {"opt_results", "Headrace always reports convergence and iterations, and marginals on request"},
});

void note_if_given(const YamlNode& args, std::string_view key, std::string_view reason, RelayOptions& options) {
  if (args.find(key)) options.notes.push_back(fmt::format("{} has no effect: {}", key, reason));
}

void check_keys(const YamlNode& args, RelayOptions& options) {
  for (const auto& [key, reason] : kUnsupported) {
    if (const auto entry = args.find(key)) entry->fail(fmt::format("{} is not supported: {}; remove it", key, reason));
  }
  args.allow_keys(
      {"error_rate",   "error_rate_vec", "max_iterations", "bp_method",       "composition", "use_sparsity",
       "scale_factor", "gamma0",         "gamma_dist",     "explicit_gammas", "bp_seed",     "srelay_config",
       "clip_value",   "repeatable",     "proc_float",     "iter_per_check",  "use_osd",     "gamma_ensemble_size",
       "n_threads",    "bp_batch_size",  "osd_batch_size", "opt_results",     "osd_method",  "osd_order"});
  for (const auto& [key, reason] : kIdle) note_if_given(args, key, reason, options);
  // Either value is honoured: Headrace's matrices are always sparse, and its answers always repeatable.
  for (const std::string_view key : {"use_sparsity", "repeatable"}) {
    if (const auto flag = args.find(key)) flag->as_bool();
  }
}

/// For a key whose default is 0.
int64_t choice_of(const YamlNode& args, std::string_view key, int64_t last) {
  const auto entry = args.find(key);
  return entry ? entry->as_integer(0, last) : 0;
}

uint32_t to_count(const YamlNode& node, int64_t least) {
  return static_cast<uint32_t>(node.as_integer(least, INT32_MAX));
}

std::vector<YamlNode> items_of_length(const YamlNode& list, size_t length, std::string_view why) {
  std::vector<YamlNode> items = list.items();
  if (items.size() != length) {
    list.fail(fmt::format("a list of {} has length {}; expected {}, {}", list.key(), items.size(), length, why));
  }
  return items;
}

/// CUDA-Q publishes no defaults for these keys, so none is guessed.
void read_legs(const YamlNode& relay, RelayOptions& options) {
  relay.allow_keys({"pre_iter", "num_sets", "stopping_criterion", "stop_nconv"});
  options.pre_iter = to_count(relay.at("pre_iter"), 1);
  options.num_sets = to_count(relay.at("num_sets"), 0);

  const YamlNode criterion = relay.at("stopping_criterion");
  // CUDA-Q's own files write 1 beside any criterion.
  if (const auto count = relay.find("stop_nconv"); count && to_count(*count, 0) > 1 && criterion.text() != "NConv") {
    note_if_given(relay, "stop_nconv", "stopping_criterion is not NConv", options);
  }
  if (criterion.text() == "All") {
    options.stopping_criterion = StoppingCriterion::kAll;
  } else if (criterion.text() == "NConv") {
    options.stop_nconv = to_count(relay.at("stop_nconv"), 1);
  } else if (criterion.text() == "FirstConv") {
    options.stop_nconv = 1;
  } else {
    criterion.fail(unknown_name("stopping_criterion", criterion.text(), {"All", "FirstConv", "NConv"}));
  }
}

Interval to_interval(const YamlNode& list) {
  const std::vector<YamlNode> ends = items_of_length(list, 2, "as in [min, max]");
  const Interval interval{ends[0].as_number(), ends[1].as_number()};
  if (interval.low > interval.high) {
    list.fail(fmt::format("{} is [{}, {}]; expected the lower end first", list.key(), interval.low, interval.high));
  }
  return interval;
}

std::vector<std::vector<double>> to_explicit_gammas(const YamlNode& table, size_t leg_count, size_t error_count) {
  std::vector<std::vector<double>> rows;
  for (const YamlNode& row : items_of_length(table, leg_count, "one row for each leg with disordered memory")) {
    rows.emplace_back();
    for (const YamlNode& gamma : items_of_length(row, error_count, "the block_size")) {
      rows.back().push_back(gamma.as_number());
    }
  }
  // CUDA-Q's first relay leg takes row 0. In RelayOptions it takes row 1, and the last leg row 0.
  if (!rows.empty()) std::rotate(rows.begin(), rows.end() - 1, rows.end());
  return rows;
}

void read_strengths(const YamlNode& args, size_t leg_count, size_t error_count, RelayOptions& options) {
  const auto interval = args.find("gamma_dist");
  const auto table = args.find("explicit_gammas");
  if (!interval && !table) args.fail("disordered memory needs gamma_dist or explicit_gammas, and neither is given");
  if (interval) options.gamma_dist_interval = to_interval(*interval);
  if (table) options.explicit_gammas = to_explicit_gammas(*table, leg_count, error_count);
  if (const auto seed = args.find("bp_seed")) options.seed = static_cast<uint64_t>(seed->as_integer());
}

/// Without a relay there is one leg, of max_iterations.
void read_lone_leg(const YamlNode& args, Method::Memory memory, size_t error_count, RelayOptions& options) {
  options.pre_iter = options.set_max_iter;
  options.num_sets = 0;
  note_if_given(args, "srelay_config", "composition is 0", options);
  if (memory == Method::kUniform) {
    options.gamma0 = args.at("gamma0").as_number();
  } else {
    note_if_given(args, "gamma0", "only bp_method 2 and 4, and composition 1, use it", options);
  }
  if (memory == Method::kNone) options.gamma0.reset();
  if (memory == Method::kDisordered) {
    options.draw_first_leg = true;
    read_strengths(args, 1, error_count, options);
    return;
  }
  for (const std::string_view key : {"gamma_dist", "explicit_gammas", "bp_seed"}) {
    note_if_given(args, key, "only bp_method 3 and 5 use it", options);
  }
}

void read_relay(const YamlNode& args, Method::Memory memory, size_t error_count, RelayOptions& options) {
  if (memory != Method::kDisordered) args.at("composition").fail("composition is 1, which needs bp_method 3 or 5");
  read_legs(args.at("srelay_config"), options);
  options.gamma0 = args.at("gamma0").as_number();
  read_strengths(args, options.num_sets, error_count, options);
}

/// An ensemble becomes racing chains.
void read_ensemble(const YamlNode& size, Method::Memory memory, RelayOptions& options) {
  options.chains = static_cast<uint32_t>(size.as_integer(1, kMostChains));
  const auto require = [&](bool holds, std::string_view need) {
    if (!holds && options.chains > 1) size.fail(fmt::format("{} is {}, which needs {}", size.key(), size.text(), need));
  };
  require(memory == Method::kDisordered, "bp_method 3 or 5");
  require(options.explicit_gammas.empty(), "gamma_dist in place of explicit_gammas");
  require(options.stopping_criterion == StoppingCriterion::kNconv && options.stop_nconv == 1,
          "the stopping_criterion FirstConv, since the first solution ends a race");
}

void read_arithmetic(const YamlNode& args, RelayOptions& options) {
  if (options.bp_method == BpMethod::kSumProduct) {
    note_if_given(args, "scale_factor", "it scales min-sum, and bp_method selects sum-product", options);
  } else if (const auto scale = args.find("scale_factor")) {
    if (scale->as_number() < 0) scale->fail_expecting("a number above 0, or 0 for one that varies");
    if (scale->as_number() != 1) options.alpha = scale->as_number();
    if (scale->as_number() == 0) {
      options.notes.emplace_back("scale_factor 0 is taken as 1 - 2^-t in iteration t; CUDA-Q's formula may differ");
    }
  }
  if (const auto clip = args.find("clip_value")) {
    if (clip->as_number() < 0) clip->fail_expecting("a number above 0, or 0 for no limit");
    if (clip->as_number() > 0) options.max_data_value = clip->as_number();
  }
  if (const auto type = args.find("proc_float")) {
    if (type->text() != "fp32" && type->text() != "fp64") type->fail_expecting("fp32 or fp64");
    options.arithmetic = type->text() == "fp32" ? Arithmetic::kF32 : Arithmetic::kF64;
  }
}

void read_osd(const YamlNode& args, RelayOptions& options) {
  const auto chosen = args.find("osd_method");
  const auto method = chosen ? static_cast<OsdMethod>(chosen->as_integer(0, 3)) : OsdMethod::kOsd0;
  const auto order = static_cast<uint32_t>(choice_of(args, "osd_order", INT32_MAX));
  if (const auto used = args.find("use_osd"); !used || !used->as_bool()) {
    for (const std::string_view key : {"osd_method", "osd_order"}) {
      note_if_given(args, key, "use_osd is not true", options);
    }
    return;
  }
  options.osd_method = method;
  options.osd_order = order;
  if (method == OsdMethod::kNone) note_if_given(args, "use_osd", "osd_method is 0", options);
  if (method <= OsdMethod::kOsd0 && order > 0) {
    note_if_given(args, "osd_order", "only osd_method 2 and 3 use it", options);
  }
}

double to_probability(const YamlNode& node) {
  const double probability = node.as_number();
  if (probability < 0 || probability > 1) node.fail_expecting("a probability from 0 to 1");
  return probability;
}

}  // namespace

RelayOptions read_relay_options(const YamlNode& args, size_t error_count) {
  RelayOptions options{.set_max_iter = kCudaqMaxIterations, .seed = kCudaqSeed};
  check_keys(args, options);
  const Method method = kMethods.at(choice_of(args, "bp_method", kMethods.size() - 1));
  options.bp_method = method.checks;
  if (const auto limit = args.find("max_iterations")) options.set_max_iter = to_count(*limit, 1);
  if (const auto period = args.find("iter_per_check")) {
    options.iter_per_check = static_cast<uint32_t>(period->as_integer(1, options.set_max_iter));
  }
  const auto read_schedule = choice_of(args, "composition", 1) == 1 ? read_relay : read_lone_leg;
  read_schedule(args, method.memory, error_count, options);
  if (const auto size = args.find("gamma_ensemble_size")) read_ensemble(*size, method.memory, options);
  read_arithmetic(args, options);
  read_osd(args, options);
  return options;
}

std::vector<double> read_error_rates(const YamlNode& args, size_t error_count) {
  const auto uniform = args.find("error_rate");
  std::vector<double> rates(error_count, uniform ? to_probability(*uniform) : kCudaqErrorRate);
  if (const auto list = args.find("error_rate_vec")) {
    std::ranges::transform(items_of_length(*list, error_count, "the block_size"), rates.begin(), to_probability);
  }
  return rates;
}

}  // namespace headrace::qec::detail
