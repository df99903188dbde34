#include "headrace/blocks/qec/decoder/latency/split_layout.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "headrace/blocks/qec/decoder/latency/member_plan.h"

namespace headrace::qec::latency {
namespace {

using gpu::kWarpSize;

constexpr uint32_t kMostThreads = kMostSolverWarps * kWarpSize;
constexpr uint32_t kVariablesPerThread = kGroupsPerWarp * kGroupWidth;

/// What a variable costs apart from its edges, in edges.
constexpr uint32_t kVariableCost = 1;

/// Detectors are numbered by time as a rule, so variables that are close in this order share most of their checks.
std::vector<std::vector<uint32_t>> divide_variables(const PreparedModel& model, uint32_t members) {
  std::vector<uint32_t> order(model.variable_count());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t variable) { return model.checks[variable].front(); });
  const size_t total_cost = model.checks.indices.size() + kVariableCost * order.size();
  std::vector<std::vector<uint32_t>> shares(members);
  size_t cost = 0;
  for (const uint32_t variable : order) {
    shares[cost * members / total_cost].push_back(variable);
    cost += model.checks[variable].size() + kVariableCost;
  }
  return shares;
}

/// Groups the variables, heaviest first, and lists the parts of checks that they touch.
MemberPlan group_variables(const PreparedModel& model, std::vector<uint32_t> variables) {
  std::ranges::stable_sort(variables, std::greater{}, [&](uint32_t variable) { return model.checks[variable].size(); });
  MemberPlan plan{.slot_count = kSplitReplyOffset + kFillerSlots};
  std::map<uint32_t, std::vector<uint32_t>> edges_of_check;
  for (size_t i = 0; i < variables.size(); ++i) {
    const std::span<const uint32_t> checks = model.checks[variables[i]];
    const size_t place = i % kGroupVariables;
    if (place == 0) {
      const uint32_t degree = std::max<uint32_t>(checks.size(), kLeastDegree);
      plan.groups.push_back({{static_cast<uint16_t>(plan.slot_count), static_cast<uint16_t>(degree)},
                             std::vector(kGroupVariables, kVacant),
                             std::vector(kGroupVariables, std::vector(degree, kVacant))});
      plan.slot_count += degree * kSplitEdgeStride;
    }
    plan.groups.back().variables[place] = variables[i];
    for (size_t k = 0; k < checks.size(); ++k) {
      plan.groups.back().edges[place][k] = plan.edges.size();
      edges_of_check[checks[k]].push_back(plan.edges.size());
      plan.edges.push_back({variables[i]});
    }
  }
  for (auto& [check, edges] : edges_of_check) plan.parts.push_back({check, std::move(edges)});
  return plan;
}

/// A check without variables still stands in the way of a solution when it fires.
void add_empty_checks(const SparseRows& variables_of_checks, std::vector<MemberPlan>& plans) {
  size_t added = 0;
  for (uint32_t check = 0; check < variables_of_checks.size(); ++check) {
    if (variables_of_checks[check].empty()) plans[added++ % plans.size()].parts.push_back({check});
  }
}

/// The longest part of a warp sets its crew and share. False if the threads do not suffice.
bool seat_parts(MemberPlan& plan, uint32_t longest_share) {
  plan.threads.clear();
  SplitThread pattern;
  for (MemberPlan::Part& part : plan.parts) {
    if (plan.threads.size() % kWarpSize == 0) {
      const size_t crew = std::bit_ceil(divide_up(part.edges.size(), longest_share));
      if (crew > kWarpSize || plan.threads.size() == kMostThreads) return false;
      pattern.crew = static_cast<uint16_t>(crew);
      pattern.share = std::max<uint16_t>(round_up(divide_up(part.edges.size(), crew), 2), kLeastShare);
    }
    part.first_thread = plan.threads.size();
    for (size_t i = 0; i < part.edges.size(); ++i) {
      plan.edges[part.edges[i]].thread = part.first_thread + i % pattern.crew;
    }
    plan.threads.insert(plan.threads.end(), pattern.crew, pattern);
    for (SplitThread& thread : std::span(plan.threads).last(pattern.crew)) thread.check = part.check;
  }
  plan.threads.resize(round_up(plan.threads.size(), kWarpSize), pattern);
  return true;
}

bool seat_parts(MemberPlan& plan) {
  // A shorter share would save less than the shuffle that it costs.
  constexpr uint32_t kShortestUsefulShare = 8;
  std::ranges::stable_sort(plan.parts, std::greater{}, [](const MemberPlan::Part& part) { return part.edges.size(); });
  for (uint32_t share = kShortestUsefulShare; share <= kMostShare; share += 2) {
    if (seat_parts(plan, share)) return true;
  }
  return false;
}

/// Tells each part of a check where to find the others. False if a check has too many.
bool connect_parts(std::vector<MemberPlan>& plans, uint32_t check_count, SplitLayout& layout) {
  std::vector<std::vector<std::pair<uint32_t, uint32_t>>> crews_of_check(check_count);
  for (uint32_t member = 0; member < plans.size(); ++member) {
    for (const MemberPlan::Part& part : plans[member].parts) {
      crews_of_check[part.check].emplace_back(member, part.first_thread);
    }
  }
  if (std::ranges::any_of(crews_of_check, [](const auto& crews) { return crews.size() > kMostPeers + 1; })) {
    return false;
  }

  // Words are handed out in the senders' order, so that a warp's stores to one inbox coalesce.
  std::vector<uint16_t> next_words(plans.size(), kInboxFirstPeerWord);
  for (uint32_t sender = 0; sender < plans.size(); ++sender) {
    for (const MemberPlan::Part& part : plans[sender].parts) {
      const uint32_t crew = plans[sender].threads[part.first_thread].crew;
      uint32_t sent = 0;
      for (const auto& [member, first_thread] : crews_of_check[part.check]) {
        if (member == sender) continue;
        const uint16_t word = next_words[member]++;
        plans[sender].threads[part.first_thread + sent % crew].sends[sent / crew] = {static_cast<uint16_t>(member),
                                                                                     word};
        ++sent;
        SplitThread* receivers = &plans[member].threads[first_thread];
        for (SplitThread& thread : std::span(receivers, receivers->crew)) *std::ranges::find(thread.receives, 0) = word;
      }
    }
  }
  layout.inbox_words = round_up(std::ranges::max(next_words), kWarpSize);
  return true;
}

void set_first_replies(MemberPlan& plan, const RelayProblem<int16_t>& problem, const SparseRows& variables_of_checks) {
  for (const MemberPlan::Part& part : plan.parts) {
    int16_t least = problem.lone_message;
    int16_t second_least = problem.lone_message;
    uint32_t lightest = kVacant;
    for (const uint32_t variable : variables_of_checks[part.check]) {
      const int16_t prior = problem.priors[variable];
      second_least = std::min(second_least, std::max(least, prior));
      if (prior < least) least = prior, lightest = variable;
    }
    for (const uint32_t index : part.edges) {
      const MemberPlan::Edge& edge = plan.edges[index];
      SplitThread& thread = plan.threads[edge.thread];
      thread.first_reply = least;
      thread.odd_first_reply = second_least;
      if (edge.variable == lightest) thread.odd_slot = static_cast<uint16_t>(edge.slot);
    }
  }
}

/// Each group goes to the warp with the least work so far. The last warp also counts votes, so it comes last.
void deal_groups(MemberPlan& plan, std::span<uint32_t> variables) {
  constexpr uint32_t kVoteCost = 100;
  constexpr uint32_t kFull = UINT32_MAX;
  std::vector<uint32_t> costs(plan.threads.size() / kWarpSize);
  std::vector<uint32_t> dealt(costs.size());
  costs.back() = kVoteCost;
  for (const MemberPlan::Group& group : plan.groups) {
    const size_t warp = std::ranges::min_element(costs) - costs.begin();
    const uint32_t index = dealt[warp]++;
    costs[warp] = dealt[warp] == kGroupsPerWarp ? kFull : costs[warp] + group.slots.degree + kVariableCost;
    for (uint32_t place = 0; place < kGroupVariables; ++place) {
      const size_t thread = warp * kWarpSize + place / kGroupWidth;
      plan.threads[thread].groups[index] = group.slots;
      variables[thread * kVariablesPerThread + index * kGroupWidth + place % kGroupWidth] = group.variables[place];
    }
  }
}

/// The members of a larger team are as large as can be, so that each has a multiprocessor to itself.
uint32_t warps_for(const std::vector<MemberPlan>& plans) {
  if (plans.size() > 1) return kMostSolverWarps;
  return std::min<size_t>(std::max(plans[0].groups.size() + 1, plans[0].threads.size() / kWarpSize), kMostSolverWarps);
}

}  // namespace

std::optional<SplitLayout> plan_split(const RelayProblem<int16_t>& problem, uint32_t members, bool tune) {
  const PreparedModel& model = problem.model;
  if (model.variable_count() > size_t{members} * kMostThreads * kVariablesPerThread) return std::nullopt;
  if (model.detector_count > members * kMostThreads) return std::nullopt;
  const SparseRows variables_of_checks = model.checks.transposed(model.detector_count);
  std::vector<MemberPlan> plans;
  for (std::vector<uint32_t>& share : divide_variables(model, members)) {
    plans.push_back(group_variables(model, std::move(share)));
  }
  add_empty_checks(variables_of_checks, plans);

  SplitLayout layout{.members = members};
  for (MemberPlan& plan : plans) {
    if (plan.groups.size() > kMostSolverWarps * kGroupsPerWarp || !seat_parts(plan)) return std::nullopt;
    layout.slot_count = std::max(layout.slot_count, plan.slot_count);
  }
  if (!connect_parts(plans, model.detector_count, layout)) return std::nullopt;

  layout.warps = warps_for(plans);
  const size_t positions = layout.warps * kWarpSize * kVariablesPerThread;
  layout.variables.assign(members * positions, kVacant);
  for (uint32_t member = 0; member < members; ++member) {
    MemberPlan& plan = plans[member];
    assign_slots(plan, tune);
    set_first_replies(plan, problem, variables_of_checks);
    plan.threads.resize(layout.warps * kWarpSize);
    deal_groups(plan, std::span(layout.variables).subspan(member * positions, positions));
    layout.threads.insert(layout.threads.end(), plan.threads.begin(), plan.threads.end());
  }
  return layout;
}

}  // namespace headrace::qec::latency
