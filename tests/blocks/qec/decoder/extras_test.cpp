// What marginals, confidence and the rarer options mean, on the CPU.
#include <cmath>

#include "headrace/blocks/qec/decoder/cpu/vector_engine.h"
#include "headrace/blocks/qec/decoder/relay_engines.h"
#include "headrace/blocks/qec/decoder/solution_ledger.h"
#include "headrace/blocks/qec/model/dem.h"
#include "headrace/tests/blocks/qec/decoder/extras_support.h"
#include "headrace/tests/support/support.h"

namespace headrace::qec {
namespace {

double ratio_of(double p) { return std::log((1 - p) / p); }

test::FullAnswers decode_one(const char* dem, uint8_t detectors, const RelayOptions& options) {
  return test::full_reference<double>(parse_dem(dem), options, {1, {detectors}});
}

TEST(Marginals, FollowMergedFlippedAndDroppedErrorsInTheCallersOrder) {
  const char* dem = R"(
      error(0.01) D0
      error(0.2) L0
      error(0.1) D0
      error(0.3) D0 D1
      error(0.9) D1
      error(0) D2
      error(1) L0)";
  // A chain of three variables. The one of D0 alone merges errors 0 and 2, and the one of D1 alone is flipped.
  const double left = ratio_of(0.01 * 0.9 + 0.1 * 0.99);
  const double middle = ratio_of(0.3);
  const double right = ratio_of(0.1);
  const RelayOptions options{.gamma0 = std::nullopt, .iter_per_check = 5};
  const double fired = left - (middle + right);
  const double quiet = left + middle + right;
  const std::vector<std::pair<uint8_t, std::vector<double>>> cases{
      {0b11, {ratio_of(0.01) - left, ratio_of(0.2), fired, -fired, fired}},
      {0b10, {quiet + ratio_of(0.01) - left, ratio_of(0.2), quiet, quiet, -quiet}},
  };
  for (const auto& [detectors, expected] : cases) {
    const std::vector<float> marginals = decode_one(dem, detectors, options).marginals;
    for (size_t error = 0; error < expected.size(); ++error) {
      EXPECT_NEAR(marginals[error], expected[error], 1e-5) << error;
    }
    EXPECT_EQ(marginals[5], INFINITY);
    EXPECT_EQ(marginals[6], -INFINITY);
  }
}

TEST(Marginals, AgreeInSignWithTheCorrection) {
  for (const test::ModelShape& shape : test::model_shapes()) {
    const ErrorModel model = test::random_model(shape, 3);
    const RelayOptions options{.pre_iter = 4, .num_sets = 4, .set_max_iter = 4, .stop_nconv = 3};
    const test::FullAnswers answers = test::full_reference<int16_t>(model, options, test::sample_shots(model, 20, 1));
    for (size_t i = 0; i < answers.marginals.size(); ++i) {
      const uint8_t* correction = &answers.plain.corrections[i / shape.errors * packed_size(shape.errors)];
      const float marginal = answers.marginals[i];
      ASSERT_TRUE(get_bit(correction, i % shape.errors) ? marginal <= 0 : marginal >= 0) << shape.name << " " << i;
    }
  }
}

TEST(SolutionLedger, CountsThoseThatAgreeWithTheLightest) {
  SolutionLedger<double> ledger{};
  EXPECT_EQ(ledger.confidence(9), (Confidence{INFINITY, 0, 0, -INFINITY}));
  const auto parts = [&] {
    const Confidence confidence = ledger.confidence(9);
    return std::vector{confidence.weight, confidence.agreeing, confidence.gap};
  };
  ledger.add(1, 10);
  ledger.add(1, 12);
  EXPECT_EQ(parts(), (std::vector<float>{10, 2, INFINITY}));
  for (int repeat = 0; repeat < 2; ++repeat) ledger.add(2, 13);
  EXPECT_EQ(parts(), (std::vector<float>{10, 2, 3}));
  ledger.add(2, 10);
  EXPECT_EQ(parts(), (std::vector<float>{10, 2, 0})) << "the earliest wins a tie";
  for (uint64_t other = 3; other < 9; ++other) ledger.add(other, 20 - static_cast<double>(other));
  ledger.add(2, 9);
  EXPECT_EQ(parts(), (std::vector<float>{9, 4, 1}));
}

TEST(Confidence, TheScoreFallsWithEachSignOfDoubt) {
  const float usual = confidence_score({100, 3, 8}, 90, 4);
  EXPECT_LT(confidence_score({130, 3, 8}, 90, 4), usual);
  EXPECT_LT(confidence_score({100, 2, 8}, 90, 4), usual);
  EXPECT_LT(confidence_score({100, 3, 2}, 90, 4), usual);
  EXPECT_LT(confidence_score({100, 3, 8}, 900, 4), usual);
  EXPECT_TRUE(std::isfinite(confidence_score({0, 1, INFINITY}, 1, 1)));
}

TEST(Confidence, DescribesTheSolutionThatIsGiven) {
  const ErrorModel model = test::random_model({"ldpc", 30, 200, 3, 2, 4, 0.02}, 1);
  const PreparedModel prepared = prepare(model);
  const RelayOptions options{.pre_iter = 9, .num_sets = 12, .set_max_iter = 9, .stop_nconv = 4};
  const test::FullAnswers answers = test::full_reference<double>(model, options, test::sample_shots(model, 60, 1));
  size_t disputed = 0;
  for (size_t shot = 0; shot < answers.confidence.size(); ++shot) {
    const Confidence& confidence = answers.confidence[shot];
    ASSERT_EQ(confidence.agreeing > 0, answers.plain.converged[shot] == 1);
    if (confidence.agreeing == 0) continue;
    double weight = 0;
    for (size_t variable = 0; variable < prepared.variable_count(); ++variable) {
      const uint8_t* correction = &answers.plain.corrections[shot * packed_size(model.error_count())];
      if (get_bit(correction, prepared.representatives[variable])) weight += prepared.log_likelihoods[variable];
    }
    EXPECT_FLOAT_EQ(confidence.weight, weight);
    EXPECT_GE(confidence.gap, 0);
    EXPECT_LE(confidence.agreeing, std::isfinite(confidence.gap) ? 3 : 4);
    disputed += std::isfinite(confidence.gap) ? 1 : 0;
  }
  EXPECT_GT(disputed, 3);
}

TEST(RarerOptions, ASolutionCountsOnlyWhenItIsTested) {
  const char* dem = "error(0.1) D0 L0";
  EXPECT_EQ(decode_one(dem, 1, {.iter_per_check = 7}).plain.iterations[0], 7);
  EXPECT_EQ(decode_one(dem, 1, {.pre_iter = 5, .iter_per_check = 7}).plain.iterations[0], 5);
  EXPECT_EQ(decode_one(dem, 1, {.stop_nconv = 3, .iter_per_check = 2}).plain.iterations[0], 6);
  EXPECT_ERROR(InputError, "iter_per_check is 0", decode_one(dem, 1, {.iter_per_check = 0}));
}

TEST(RarerOptions, TheFirstLegMayTakeRowZero) {
  const ErrorModel model = test::random_model({"ldpc", 30, 90, 3, 2, 4, 0.04}, 1);
  const test::Shots shots = test::sample_shots(model, 20, 1);
  const RelayOptions drawn{.num_sets = 0, .explicit_gammas = {std::vector(90, 0.4)}, .draw_first_leg = true};
  test::expect_same(test::full_reference<int16_t>(model, drawn, shots),
                    test::full_reference<int16_t>(model, {.gamma0 = 0.4, .num_sets = 0}, shots));
  EXPECT_ERROR(InputError, "draw_first_leg needs memory",
               choose_arithmetic({.gamma0 = std::nullopt, .draw_first_leg = true}, prepare(model)));
}

TEST(VectorEngine, GivesTheReferencesMarginalsAndConfidence) {
  ThreadPool pool(2);
  for (const test::ModelShape& shape : test::model_shapes()) {
    const ErrorModel model = test::random_model(shape, 1);
    const test::Shots shots = test::sample_shots(model, 12, 1);
    for (const auto& [name, options] : test::variants_with_races(model)) {
      SCOPED_TRACE(shape.name + ", " + name);
      const auto engine = make_vector_engine(make_problem<int16_t>(prepare(model, test::kAllOutputs), options), pool);
      test::expect_same(test::Batch(model, shots).decode(*engine),
                        test::full_reference<int16_t>(model, options, shots));
    }
  }
}

}  // namespace
}  // namespace headrace::qec
