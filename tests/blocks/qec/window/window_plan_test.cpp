#include "headrace/blocks/qec/window/window_plan.h"

#include <random>

#include "headrace/blocks/qec/model/dem.h"
#include "headrace/tests/blocks/qec/window/kinds_in_turn.h"
#include "headrace/tests/blocks/qec/window/window_support.h"

namespace headrace::test {
namespace {

qec::WindowPlan plan_of(const std::string& text, qec::WindowOptions options, bool with_corrections = false) {
  return qec::plan_windows(qec::parse_folded_dem(text), options, with_corrections);
}

/// The same rounds, in repeat blocks and written out.
struct TwoWays {
  std::string folded, flat;
};

TwoWays random_rounds(std::mt19937_64& random, int depth) {
  TwoWays text;
  for (uint64_t parts = 1 + random() % 2; parts > 0; --parts) {
    if (depth == 0 || random() % 4 == 0) {
      const std::string round = round_text(2, 2, random() % 3);
      text = {text.folded + round, text.flat + round};
      continue;
    }
    const TwoWays body = random_rounds(random, depth - 1);
    const uint64_t count = random() % 25;
    text.folded += repeat_text(count, body.folded);
    for (uint64_t pass = 0; pass < count; ++pass) text.flat += body.flat;
  }
  return text;
}

TEST(WindowPlan, IsTheSameHoweverTheModelIsFolded) {
  std::mt19937_64 random(1);
  int back_references = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const TwoWays text = random_rounds(random, 2);
    const std::string end = round_text(2, 2, 7) + round_text(2, 1, 8);
    const auto window = static_cast<uint32_t>(2 + random() % 4);
    const qec::WindowOptions options{window, static_cast<uint32_t>(1 + random() % window), trial % 3 == 0 ? 2U : 0U};
    SCOPED_TRACE(fmt::format("trial {}", trial));
    const qec::WindowPlan folded = plan_of(text.folded + end, options, true);
    const qec::WindowPlan flat = plan_of(text.flat + end, options, true);
    ASSERT_EQ(kinds_in_turn(folded), kinds_in_turn(flat));
    EXPECT_TRUE(folded.kinds == flat.kinds);
    EXPECT_EQ(folded.committed_errors, flat.committed_errors);
    EXPECT_EQ(folded.round_count, flat.detector_count / 2);
    for (const qec::ScheduleEntry& entry : folded.entries) back_references += entry.period != 0 ? 1 : 0;
  }
  EXPECT_GT(back_references, 20);
}

TEST(WindowPlan, DoesNotRepeatAnErrorThatIsWrittenOutsideARepeatBlock) {
  const qec::WindowOptions options{.window = 3, .commit = 1, .detectors_per_round = 1};
  for (uint32_t period = 1; period <= 9; ++period) {
    const std::string rounds = repeat_text(90 / period, fmt::format("error(0.1) D0 D1\nshift_detectors {}\n", period));
    for (uint32_t detector = 0; detector < 60; ++detector) {
      SCOPED_TRACE(fmt::format("period {}, detector {}", period, detector));
      const qec::FoldedModel model = qec::parse_folded_dem(fmt::format("error(0.2) D{} L0\n{}", detector, rounds));
      const qec::WindowPlan flat = qec::plan_windows(qec::fold(qec::unroll(model)), options);
      ASSERT_EQ(kinds_in_turn(qec::plan_windows(model, options)), kinds_in_turn(flat));
    }
  }
}

TEST(WindowPlan, DoesNotGrowWithTheRounds) {
  const auto memory = [](uint64_t rounds) {
    return plan_of(round_text(4, 2, 1) + repeat_text(rounds - 2, round_text(4, 2, 2)) + round_text(4, 1, 3), {12, 4});
  };
  const qec::WindowPlan plan = memory(1'000'000'000'002);
  EXPECT_EQ(plan.description(), "249999999999 windows of 12 rounds, in 3 kinds");
  EXPECT_EQ(plan.round_count, 1'000'000'000'002);
  EXPECT_EQ(plan.entries.size(), 4);
  EXPECT_TRUE(plan.kinds == memory(102).kinds);
  EXPECT_EQ(plan.kinds.back().shape.detectors, 10 * 4);

  const std::string cycle = repeat_text(1'000'000, round_text(4, 2, 1)) + round_text(4, 2, 2);
  EXPECT_LT(plan_of(repeat_text(1'000'000, cycle) + round_text(4, 1, 3), {6, 3}).entries.size(), 30);
}

TEST(WindowPlan, SharesEqualWindowsWhateverTheOrderOfTheErrors) {
  std::string text;
  for (int round = 0; round < 50; ++round) text += fmt::format("error(0.1) D{} L0\n", round * 7 % 50);
  for (int round = 49; round > 0; --round) text += fmt::format("error(0.2) D{} D{}\n", round - 1, round);
  EXPECT_EQ(plan_of(text, {4, 2, 1}).kinds.size(), 2);
}

TEST(WindowPlan, RefusesWithTheCauseAndWhatWouldWork) {
  const std::string text = uneven_model_text();
  EXPECT_ERROR(InputError, "commit is 5, but a window can only commit rounds that it holds; expected 1 to 4",
               plan_of(text, {4, 5}));
  EXPECT_ERROR(InputError, "spans 3 rounds, from D3 to D1", plan_of(text, {2, 1}));
  EXPECT_ERROR(InputError, "and a window holds 2; expected a window of at least 3", plan_of(text, {2, 2}));
  EXPECT_ERROR(InputError, "no rounds can be found: D0 has no time", plan_of("error(0.1) D0 D1", {2, 1}));
  EXPECT_ERROR(InputError, "corrections would have 60000000 bits",
               plan_of(repeat_text(30'000'000, round_text(1, 1, 1)), {2, 1}, true));
  std::string drifting;
  for (uint64_t round = 0; round < 300; ++round) drifting += round_text(1, 1, round);
  EXPECT_ERROR(InputError, "over 256 different windows", plan_of(drifting, {2, 1}));
}

TEST(WindowPlan, WarnsOfErrorsThatAreCommittedUnseen) {
  EXPECT_EQ(plan_of(uneven_model_text(), {5, 3}).warning, "");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "make window - commit at least 2",
                      plan_of(uneven_model_text(), {5, 4}).warning);
}

}  // namespace
}  // namespace headrace::test
