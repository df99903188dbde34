#include "headrace/blocks/qec/decoder/relay_problem.h"

#include <algorithm>
#include <cmath>

#include "headrace/blocks/qec/decoder/fixed_point.h"
#include "headrace/core/error.h"

namespace headrace::qec {
namespace {

/// Keeps every product with kLargestFloat, and every sum of them, finite in single precision.
constexpr double kLargestFloatFactor = 100;

/// Bounds the table of alphas, which reaches 1 after 54 times this many iterations.
constexpr double kSlowestAlphaRamp = 10'000;

/// An hour, which keeps every clock's arithmetic far from overflow.
constexpr uint64_t kLongestDeadlineUs = 3'600'000'000;

void require_factor(std::string_view option, double value) {
  if (std::abs(value) <= kLargestFloatFactor) return;
  throw InputError("{} holds {}; expected a number within +-{}", option, value, kLargestFloatFactor);
}

void require_positive(std::string_view option, double value) {
  if (value > 0 && std::isfinite(value)) return;
  throw InputError("{} is {}; expected a finite number above 0", option, value);
}

void check_explicit_gammas(const RelayOptions& options, const PreparedModel& model) {
  for (size_t row = 0; row < options.explicit_gammas.size(); ++row) {
    const std::vector<double>& gammas = options.explicit_gammas[row];
    if (gammas.size() != model.error_count) {
      throw InputError("row {} of explicit_gammas has {} values; expected {}, one for each error of the model", row,
                       gammas.size(), model.error_count);
    }
    for (const double gamma : gammas) require_factor("explicit_gammas", gamma);
  }
}

/// A race ends at the first solution, and only drawn strengths make its chains differ.
void check_chains(const RelayOptions& options) {
  if (options.chains < 1 || options.chains > kMostChains) {
    throw InputError("chains is {}; expected 1 to {}", options.chains, kMostChains);
  }
  const auto require = [&](bool holds, std::string_view need) {
    if (!holds && options.chains > 1) throw InputError("chains is {}, and racing needs {}", options.chains, need);
  };
  require(options.stopping_criterion == StoppingCriterion::kNconv, "stopping_criterion to be nconv");
  require(options.stop_nconv == 1, fmt::format("stop_nconv to be 1, not {}", options.stop_nconv));
  require(options.gamma0.has_value(), "memory; set gamma0 to a number");
  require(options.explicit_gammas.empty(), "drawn strengths; leave out explicit_gammas");
}

void check_deadline(double deadline_us) {
  require_positive("deadline_us", deadline_us);
  if (deadline_us > kLongestDeadlineUs) {
    throw InputError("deadline_us is {}; expected at most {}, an hour", deadline_us, kLongestDeadlineUs);
  }
}

RelaySchedule make_schedule(const RelayOptions& options) {
  const bool counts = options.stopping_criterion == StoppingCriterion::kNconv;
  return {
      .first_leg_iterations = options.pre_iter,
      .leg_iterations = options.set_max_iter,
      .last_leg = options.num_sets,
      .wanted_solutions = counts ? options.stop_nconv : UINT32_MAX,
      .first_leg_suffices = options.stopping_criterion == StoppingCriterion::kPreIter,
      .chains = options.chains,
      .iterations_per_test = options.iter_per_check,
      .deadline_ns = static_cast<uint64_t>(std::ceil(1000 * options.deadline_us.value_or(0))),
  };
}

template <class T>
T to_factor(double value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(fixed_point::quantize_factor(value));
  } else {
    return static_cast<T>(value);
  }
}

template <class T>
std::vector<T> make_alphas(const RelayOptions& options) {
  const double alpha = options.alpha.value_or(1);
  if (alpha != 0) return {to_factor<T>(alpha < 0 ? 1 : alpha)};
  std::vector<T> alphas;
  const uint32_t longest_leg = std::max(options.pre_iter, options.set_max_iter);
  while (alphas.size() < longest_leg && (alphas.empty() || alphas.back() != to_factor<T>(1))) {
    const auto iteration = static_cast<double>(alphas.size() + 1);
    alphas.push_back(to_factor<T>(1 - std::pow(2.0, -iteration / options.alpha_iteration_scaling_factor)));
  }
  return alphas;
}

template <class T>
void set_strengths(RelayProblem<T>& problem, const RelayOptions& options) {
  if (!options.gamma0) return;
  const auto [low, high] = options.gamma_dist_interval;
  const auto low_step = static_cast<int32_t>(std::floor(1024 * low));
  problem.strengths = {
      .seed = options.seed,
      .low = low,
      .high = high,
      .low_step = low_step,
      .step_count = static_cast<int32_t>(std::ceil(1024 * high)) - low_step,
      .first_leg = to_factor<T>(*options.gamma0),
      .memory = true,
      .draws_first_leg = options.draw_first_leg,
      .explicit_row_count = static_cast<uint32_t>(options.explicit_gammas.size()),
      .error_count = problem.model.error_count,
  };
  for (const std::vector<double>& row : options.explicit_gammas) {
    for (const double gamma : row) problem.explicit_strengths.push_back(to_factor<T>(gamma));
  }
}

template <class T>
void set_priors(RelayProblem<T>& problem, const RelayOptions& options) {
  const double asked = std::min(options.max_data_value.value_or(kLargestFloat), kLargestFloat);
  if constexpr (std::is_integral_v<T>) {
    const int largest = fixed_point::clip_for(problem.model.max_column_weight);
    problem.clip = static_cast<T>(std::clamp<double>(std::floor(fixed_point::kStepsPerLlr * asked), 1, largest));
    problem.lone_message = problem.clip;
  } else {
    problem.clip = static_cast<T>(asked);
    problem.lone_message = static_cast<T>(kLargestFloat);
  }
  for (const double log_likelihood : problem.model.log_likelihoods) {
    problem.priors.push_back(Numbers<T>::prior(log_likelihood, problem.clip));
    problem.weights.push_back(Numbers<T>::weight(log_likelihood));
  }
}

}  // namespace

void check_options(const RelayOptions& options, const PreparedModel& model) {
  require_positive("pre_iter", options.pre_iter);
  require_positive("set_max_iter", options.set_max_iter);
  require_positive("stop_nconv", options.stop_nconv);
  const uint64_t most_iterations = options.pre_iter + uint64_t{options.num_sets} * options.set_max_iter;
  if (most_iterations > UINT32_MAX) {
    throw InputError("pre_iter + num_sets * set_max_iter is {}; expected at most {}", most_iterations, UINT32_MAX);
  }
  require_factor("gamma0", options.gamma0.value_or(0));
  const auto [low, high] = options.gamma_dist_interval;
  require_factor("gamma_dist_interval", low);
  require_factor("gamma_dist_interval", high);
  if (low > high) throw InputError("gamma_dist_interval is [{}, {}]; expected the lower end first", low, high);
  check_explicit_gammas(options, model);
  require_factor("alpha", options.alpha.value_or(1));
  require_positive("alpha_iteration_scaling_factor", options.alpha_iteration_scaling_factor);
  if (options.alpha_iteration_scaling_factor > kSlowestAlphaRamp) {
    throw InputError("alpha_iteration_scaling_factor is {}; expected at most {}",
                     options.alpha_iteration_scaling_factor, kSlowestAlphaRamp);
  }
  require_positive("max_data_value", options.max_data_value.value_or(1));
  require_positive("iter_per_check", options.iter_per_check);
  if (options.draw_first_leg && !options.gamma0) {
    throw InputError("draw_first_leg needs memory; set gamma0 to a number");
  }
  check_chains(options);
  if (options.deadline_us) check_deadline(*options.deadline_us);
}

std::string fixed_point_obstacle(const RelayOptions& options, const PreparedModel& model) {
  if (options.bp_method == BpMethod::kSumProduct) return "bp_method is sum_product, and fixed point allows min_sum";
  if (model.max_column_weight > fixed_point::kHeaviestColumn) {
    return fmt::format("an error flips {} detectors, and fixed point allows {}", model.max_column_weight,
                       fixed_point::kHeaviestColumn);
  }
  if (options.alpha > 1.0) return fmt::format("alpha is {}, and fixed point allows at most 1", *options.alpha);
  if (!options.gamma0) return {};
  const auto outside = [](double gamma) { return gamma < fixed_point::kLowestStrength || gamma >= 1; };
  const auto describe = [](std::string_view option, double gamma) {
    return fmt::format("{} holds {}, and fixed point allows [{}, 1)", option, gamma, fixed_point::kLowestStrength);
  };
  if (outside(*options.gamma0)) return describe("gamma0", *options.gamma0);
  for (const std::vector<double>& row : options.explicit_gammas) {
    if (const auto gamma = std::ranges::find_if(row, outside); gamma != row.end()) {
      return describe("explicit_gammas", *gamma);
    }
  }
  const bool draws = options.num_sets > 0 || options.chains > 1 || options.draw_first_leg;
  if (!options.explicit_gammas.empty() || !draws) return {};
  const auto [low, high] = options.gamma_dist_interval;
  if (outside(low)) return describe("gamma_dist_interval", low);
  return high > 1 ? describe("gamma_dist_interval", high) : "";
}

void require_fixed_point(const RelayOptions& options, const PreparedModel& model) {
  const std::string obstacle = fixed_point_obstacle(options, model);
  if (!obstacle.empty()) throw InputError("{}; set arithmetic to f32 or f64", obstacle);
}

template <class T>
RelayProblem<T> make_problem(PreparedModel model, const RelayOptions& options) {
  check_options(options, model);
  if constexpr (std::is_integral_v<T>) require_fixed_point(options, model);
  RelayProblem<T> problem{.model = std::move(model), .schedule = make_schedule(options), .method = options.bp_method};
  if (problem.model.extras.marginals) problem.followers = followers_of(problem.model);
  set_priors(problem, options);
  set_strengths(problem, options);
  problem.alphas = make_alphas<T>(options);
  problem.scales_messages = problem.alphas != std::vector<T>{to_factor<T>(1)};
  return problem;
}

template RelayProblem<int16_t> make_problem(PreparedModel, const RelayOptions&);
template RelayProblem<float> make_problem(PreparedModel, const RelayOptions&);
template RelayProblem<double> make_problem(PreparedModel, const RelayOptions&);

}  // namespace headrace::qec
