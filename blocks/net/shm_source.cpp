#include <atomic>
#include <optional>

#include "headrace/blocks/net/link.h"
#include "headrace/blocks/net/shm_segment.h"
#include "headrace/blocks/net/slot_source.h"
#include "headrace/core/error.h"
#include "headrace/core/registry.h"

namespace headrace::net {
namespace {

std::string unique_name() {
  static std::atomic<uint32_t> names_made = 0;
  return fmt::format("{}.{}", getpid(), names_made++);
}

class ShmTransport : public SlotTransport {
 public:
  explicit ShmTransport(const Params& params) : name_(params.has("name") ? params.text("name") : unique_name()) {
    check_segment_name(name_);
  }

  void open(const Slots& slots, SlotMemory& memory) override {
    memory.share(segment_.emplace(name_, slots).descriptor(), ShmHeader::kSlotsOffset);
  }

  void close() override { segment_.reset(); }

  std::string description() const override { return "shared memory " + name_; }

  void report(Report& report) const override {
    report.figures.insert(report.figures.begin(), {{"endpoint", description()}, {"name", name_}});
  }

 private:
  const std::string name_;
  std::optional<OwnedSegment> segment_;
};

BlockSpec shm_source() {
  return {
      .name = "shm_source",
      .summary = "Takes decoder requests that other processes write into shared memory.",
      .details =
          "Only its owner may open the segment, and each port takes one client at a time. "
          "On a GPU the block polls the slots itself. A correction_sink that names it as its link answers.",
      .outputs = link_outputs(),
      .params = slot_source_params(
          {{.name = "name", .help = "The segment is /dev/shm/headrace-NAME. By default, a name of its own."}}),
      .create =
          [](const BlockSetup& setup) { return make_slot_source(setup, std::make_unique<ShmTransport>(setup.params)); },
  };
}

const Registration<> kShmSource(shm_source());

}  // namespace
}  // namespace headrace::net
