#include "headrace/blocks/qec/decoder/general/general_engines.h"

#include <algorithm>
#include <cmath>

#include "headrace/blocks/qec/decoder/relay_engines.h"
#include "headrace/blocks/qec/model/dem.h"
#include "headrace/tests/blocks/qec/decoder/extras_support.h"
#include "headrace/tests/support/support.h"

namespace headrace::qec {
namespace {

template <class T>
class GeneralEngine : public testing::Test {
 protected:
  std::unique_ptr<CpuEngine> make(const ErrorModel& model, const RelayOptions& options) {
    return make_general_engine(make_problem<T>(prepare(model, test::kAllExtras), options), pool_);
  }

 private:
  ThreadPool pool_{2};
};

using Arithmetics = testing::Types<int16_t, float, double>;
TYPED_TEST_SUITE(GeneralEngine, Arithmetics);

TYPED_TEST(GeneralEngine, EqualsTheReferenceForEveryShapeAndOption) {
  for (const test::ModelShape& shape : test::model_shapes()) {
    const ErrorModel model = test::random_model(shape, 1);
    const test::Shots shots = test::sample_shots(model, 5, 1);
    for (const auto& [name, options] : test::variants_with_races(model)) {
      SCOPED_TRACE(shape.name + ", " + name);
      test::expect_same(test::Batch(model, shots).decode(*this->make(model, options)),
                        test::full_reference<TypeParam>(model, options, shots));
    }
  }
}

TYPED_TEST(GeneralEngine, WithPriorsEqualsADecoderBuiltWithThem) {
  std::vector<test::ModelShape> shapes = test::model_shapes();
  shapes.push_back({"many_twins", 7, 90, 2, 0, 2, 0.05});
  for (const test::ModelShape& shape : shapes) {
    SCOPED_TRACE(shape.name);
    const ErrorModel model = test::random_model(shape, 2);
    const RelayOptions options{.pre_iter = 9, .num_sets = 4, .set_max_iter = 7, .stop_nconv = 2, .max_data_value = 20};
    const std::vector<double> priors = test::varied_priors(model, 8, 1);
    test::Shots shots;
    test::FullAnswers expected;
    for (; shots.count < 8; ++shots.count) {
      ErrorModel own = model;
      std::copy_n(priors.data() + shots.count * shape.errors, shape.errors, own.probabilities.begin());
      const test::Shots shot = test::sample_shots(own, 1, shots.count);
      shots.detectors.insert(shots.detectors.end(), shot.detectors.begin(), shot.detectors.end());
      expected.append(test::full_reference<TypeParam>(own, options, shot));
    }
    test::expect_same(test::Batch(model, shots).with_priors(priors).decode(*this->make(model, options)), expected);
  }
}

TYPED_TEST(GeneralEngine, RefusesAPriorThatIsNoProbabilityAndGoesOn) {
  const ErrorModel model = parse_dem("error(0.1) D0 L0\nerror(0.2) D0");
  const auto engine = this->make(model, {});
  const test::Shots shots{3, {1, 1, 1}};
  uint64_t first = 0;
  for (const float bad : {-0.25F, 1.5F, NAN}) {
    const auto answers =
        test::Batch(model, shots).with_priors<float>({0.3, 0.1, 0.1, bad, bad, 0.1}).decode(*engine, first);
    EXPECT_EQ(answers.plain.iterations, (std::vector<uint32_t>{1, 0, 0}));
    EXPECT_EQ(answers.plain.predictions[0], 1);
    EXPECT_ERROR(InputError, fmt::format("priors holds {} for error 1 of shot 1; expected a probability", bad),
                 engine->check_priors(first));
    EXPECT_NO_THROW(engine->check_priors(first));
    first += shots.count;
  }
}

TYPED_TEST(GeneralEngine, StopsAtADeadline) {
  const ErrorModel model = parse_dem("error(0.1) D0 L0\ndetector D1");
  const auto engine = this->make(model, {.num_sets = 50'000'000, .deadline_us = 200});
  const test::Answers answers = test::Batch(model, {1, {3}}).decode(*engine).plain;
  EXPECT_EQ(answers.converged[0], 0);
  EXPECT_EQ(answers.predictions[0], 1);
  EXPECT_EQ(engine->totals().missed_deadlines, 1);
}

test::FullAnswers sum_product(const ErrorModel& model, const test::Shots& shots, RelayOptions options) {
  ThreadPool pool(1);
  options.bp_method = BpMethod::kSumProduct;
  return test::Batch(model, shots).decode(*make_relay_engine(prepare(model, test::kAllOutputs), options, pool));
}

/// By trying every set of errors.
std::vector<double> exact_marginals(const ErrorModel& model, uint32_t syndrome) {
  std::vector<std::array<double, 2>> mass(model.error_count());
  for (uint32_t set = 0; set < 1U << model.error_count(); ++set) {
    double probability = 1;
    uint32_t fired = 0;
    for (size_t error = 0; error < mass.size(); ++error) {
      const uint32_t happened = set >> error & 1;
      probability *= happened != 0 ? model.probabilities[error] : 1 - model.probabilities[error];
      for (const uint32_t detector : model.detectors[error]) fired ^= happened << detector;
    }
    for (size_t error = 0; error < mass.size() && fired == syndrome; ++error) {
      mass[error][set >> error & 1] += probability;
    }
  }
  std::vector<double> marginals(mass.size());
  std::ranges::transform(mass, marginals.begin(), [](const auto& both) { return std::log(both[0] / both[1]); });
  return marginals;
}

TEST(SumProduct, IsExactOnATree) {
  const ErrorModel model = parse_dem(R"(
      error(0.01) D0
      error(0.2) D0 D1
      error(1e-9) D0 D2 D3
      error(0.45) D1
      error(0.03) D1 D4
      error(0.1) D2
      error(0.001) D3
      error(0.3) D4)");
  for (const Arithmetic arithmetic : {Arithmetic::kF32, Arithmetic::kF64}) {
    const RelayOptions options{.gamma0 = std::nullopt, .num_sets = 0, .arithmetic = arithmetic, .iter_per_check = 8};
    for (uint8_t syndrome = 0; syndrome < 32; ++syndrome) {
      const std::vector<float> marginals = sum_product(model, {1, {syndrome}}, options).marginals;
      const std::vector<double> expected = exact_marginals(model, syndrome);
      for (size_t error = 0; error < expected.size(); ++error) EXPECT_NEAR(marginals[error], expected[error], 2e-5);
    }
  }
}

TEST(SumProduct, StaysFiniteOnAShotThatNothingExplains) {
  ErrorModel model = test::random_model({"ldpc", 20, 60, 2, 1, 5, 0.02}, 1);
  ++model.detector_count;
  model.probabilities[0] = 0.5;
  model.probabilities[1] = 1e-300;
  for (const Arithmetic arithmetic : {Arithmetic::kF32, Arithmetic::kF64}) {
    for (const double gamma0 : {0.0, 0.99, -3.0, 50.0}) {
      const RelayOptions options{.gamma0 = gamma0, .pre_iter = 1000, .num_sets = 0, .arithmetic = arithmetic};
      const test::FullAnswers answers = sum_product(model, {1, {0x15, 0, 0x10}}, options);
      EXPECT_EQ(answers.plain.iterations[0], 1000);
      EXPECT_TRUE(std::ranges::all_of(answers.marginals, [](float marginal) { return std::isfinite(marginal); }));
    }
  }
}

TEST(SumProduct, NeedsFloatingPoint) {
  const PreparedModel model = prepare(parse_dem("error(0.1) D0"));
  EXPECT_EQ(choose_arithmetic({.bp_method = BpMethod::kSumProduct}, model), Arithmetic::kF32);
  EXPECT_ERROR(InputError, "set arithmetic to f32 or f64",
               choose_arithmetic({.arithmetic = Arithmetic::kFixed, .bp_method = BpMethod::kSumProduct}, model));
}

TEST(ExactMath, IsAsGoodAsTheLibrary) {
  int misrounded = 0;
  for (int step = 0; step < 20'000; ++step) {
    const double x = std::exp(step * 0.0036 - 68);
    const long double logarithm = std::log(static_cast<long double>(x));
    ASSERT_DOUBLE_EQ(exact_math::log(x), static_cast<double>(logarithm));
    misrounded += exact_math::log(x) == static_cast<double>(logarithm) ? 0 : 1;
    const auto transformed = [](double value) { return std::log1p(2 / std::expm1(value)); };
    ASSERT_NEAR(exact_math::log_coth_half(x) / transformed(x), 1, 2e-15) << x;
    ASSERT_NEAR(exact_math::log_coth_half(static_cast<float>(x)) / transformed(static_cast<float>(x)), 1, 1e-6) << x;
  }
  EXPECT_LT(misrounded, 20);
  EXPECT_EQ(exact_math::log(1), 0);
}

}  // namespace
}  // namespace headrace::qec
