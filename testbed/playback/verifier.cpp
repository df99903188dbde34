#include "headrace/testbed/playback/verifier.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>

#include "headrace/core/bits.h"

namespace headrace::bridge {
namespace {

constexpr size_t kMostFindings = 10;  ///< Of each kind, so that no kind hides another.

std::string spelled(const std::vector<uint8_t>& bits, uint32_t count) {
  std::string text;
  for (uint32_t bit = 0; bit < count; ++bit) text += get_bit(bits.data(), bit) ? '1' : '0';
  return text;
}

std::string latency_line(std::string_view kind, std::vector<int64_t>& latencies_ns) {
  if (latencies_ns.empty()) return {};
  std::ranges::sort(latencies_ns);
  const auto at = [&](double share) {
    const auto rank = static_cast<size_t>(std::ceil(share * static_cast<double>(latencies_ns.size())));
    return static_cast<double>(latencies_ns[std::max<size_t>(rank, 1) - 1]) / 1e3;
  };
  return fmt::format(
      "  Latency of {} in us: min {:.1f}, p50 {:.1f}, p90 {:.1f}, p99 {:.1f}, p99.9 {:.1f}, max {:.1f}\n", kind, at(0),
      at(0.5), at(0.9), at(0.99), at(0.999), at(1));
}

}  // namespace

void Verifier::begin(Load load) {
  load_ = std::move(load);
  outcomes_.assign(load_.shots.size() * load_.passes, kUnanswered);
  answered_.assign(outcomes_.size() * framing_.frames_per_shot(), false);
  reply_.clear();
}

std::string Verifier::take(std::span<const Sample> samples) {
  std::string csv;
  for (const Sample& sample : samples) {
    if (!sample.valid()) continue;
    if (reply_.empty()) reply_time_ = sample.time();
    reply_.resize(reply_.size() + kBeatBytes);
    std::memcpy(&reply_[reply_.size() - kBeatBytes], sample.words.data(), kBeatBytes);
    if (!sample.last()) continue;
    judge(reply_time_, csv);
    reply_.clear();
  }
  return csv;
}

void Verifier::judge(PtpTime captured, std::string& csv) {
  rpc::ResponseHeader header;
  std::memcpy(&header, reply_.data(), sizeof(header));
  if (header.magic != rpc::kResponseMagic) return;
  const uint32_t frame = header.request_id - load_.first_id;
  if (frame >= answered_.size()) {
    ++stray_replies_;
    return note(kWrong, fmt::format("a reply names request {}, which was not being played", header.request_id));
  }
  ++(answered_[frame] ? repeated_replies_ : answered_frames_);
  answered_[frame] = true;
  if (header.status != rpc::Status::kOk) ++replies_by_bad_status_[static_cast<int32_t>(header.status)];

  const uint32_t played = frame / framing_.frames_per_shot();
  const uint32_t position = frame % framing_.frames_per_shot();
  const bool is_get = position + 1 == framing_.frames_per_shot();
  if (is_get) outcomes_[played] = std::max(outcomes_[played], judge_correction(header, played));

  const PtpTime sent = PtpTime::of_stamp(header.ptp_timestamp);
  if (sent.stamp() == 0 || captured.stamp() == 0) return;
  const int64_t latency_ns = captured.ns() - sent.ns();
  (is_get ? get_latencies_ns_ : enqueue_latencies_ns_).push_back(latency_ns);
  fmt::format_to(std::back_inserter(csv), "{},{},{},{},{},{},{},{},{}\n", header.request_id,
                 load_.first_shot + played % load_.shots.size(), position, is_get ? "get_corrections" : "enqueue",
                 sent.seconds, sent.nanoseconds, captured.seconds, captured.nanoseconds, latency_ns);
}

Verifier::Outcome Verifier::judge_correction(const rpc::ResponseHeader& header, uint64_t played) {
  const uint64_t index = played % load_.shots.size();
  const uint64_t shot = load_.first_shot + index;
  if (header.status != rpc::Status::kOk) {
    note(kRefused, fmt::format("shot {}: refused with status {}", shot, static_cast<int32_t>(header.status)));
    return kRefused;
  }
  const std::span result = std::span(reply_).subspan(rpc::kHeaderBytes);
  const size_t size = std::min<size_t>(header.result_len, result.size());
  if (header.result_len != framing_.result_bytes() || size != header.result_len) {
    note(kWrong,
         fmt::format("shot {}: WRONG with status 0: a result of {} bytes, expected {}", shot,
                     header.result_len == framing_.result_bytes() ? size : header.result_len, framing_.result_bytes()));
    return kWrong;
  }
  const std::vector<uint8_t> correction = framing_.correction_in(result);
  const std::vector<uint8_t>& expected = load_.shots[index].expected;
  if (correction == expected) return kRight;
  note(kWrong,
       fmt::format("shot {}: WRONG with status 0: got {}, expected {}", shot,
                   spelled(correction, framing_.observable_count), spelled(expected, framing_.observable_count)));
  return kWrong;
}

void Verifier::end() {
  for (size_t played = 0; played < outcomes_.size(); ++played) {
    ++shots_by_outcome_.at(outcomes_[played]);
    right_since_failure_ = outcomes_[played] == kRight ? right_since_failure_ + 1 : 0;
    if (outcomes_[played] != kUnanswered) continue;
    note(kUnanswered, fmt::format("shot {}: unanswered", load_.first_shot + played % load_.shots.size()));
  }
  shots_ += outcomes_.size();
  frames_ += answered_.size();
}

void Verifier::note(Outcome kind, const std::string& finding) {
  std::vector<std::string>& findings = findings_.at(kind);
  if (findings.size() <= kMostFindings) findings.push_back(findings.size() < kMostFindings ? finding : "and more");
}

bool Verifier::passed() const {
  return shots_ > 0 && shots_by_outcome_[kRight] == shots_ && replies_by_bad_status_.empty() && stray_replies_ == 0;
}

std::string Verifier::verdict() const {
  if (passed()) return "PASS";
  if (shots_by_outcome_[kUnanswered] == shots_) return "FAIL (nothing was verified)";
  if (shots_by_outcome_[kRight] == shots_) return "FAIL (some replies were errors, or to no request)";
  return fmt::format("FAIL ({} wrong, {} refused, {} unanswered)", shots_by_outcome_[kWrong],
                     shots_by_outcome_[kRefused], shots_by_outcome_[kUnanswered]);
}

std::string Verifier::summary() {
  std::string text = "=== Verification Summary ===\n";
  for (const std::vector<std::string>& findings : findings_) {
    for (const std::string& finding : findings) text += fmt::format("  {}\n", finding);
  }
  const auto line = [&](const std::string& label, const auto& value) {
    text += fmt::format("  {:28}{}\n", label, value);
  };
  line("Frames answered:", fmt::format("{} of {}", answered_frames_, frames_));
  line("Repeated replies:", repeated_replies_);
  line("Stray replies:", stray_replies_);
  for (const auto& [status, count] : replies_by_bad_status_) {
    line(fmt::format("Replies with status {}:", status), count);
  }
  line("Corrections matched:", fmt::format("{} of {}", shots_by_outcome_[kRight], shots_));
  line("Wrong with status 0:", shots_by_outcome_[kWrong]);
  line("Refused with a status:", shots_by_outcome_[kRefused]);
  line("Unanswered:", shots_by_outcome_[kUnanswered]);
  if (right_since_failure_ < shots_) line("Right after the last fault:", right_since_failure_);
  text += latency_line("enqueue", enqueue_latencies_ns_) + latency_line("get_corrections", get_latencies_ns_);
  return text + fmt::format("  RESULT: {}\n", verdict());
}

}  // namespace headrace::bridge
