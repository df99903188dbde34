#include "headrace/blocks/net/frame_router.h"

#include <algorithm>

#include "headrace/core/error.h"

namespace headrace::net {
namespace {

uint64_t decoder_id_of(const Params& params, uint32_t output) {
  if (!params.has("decoder_ids")) return output;
  const Value::List& ids = params.value("decoder_ids").to_list();
  if (output >= ids.size()) {
    throw InputError("decoder_ids has {} entries; expected one for each output in use", ids.size());
  }
  try {
    return ids[output].to_count();
  } catch (const InputError& error) {
    throw InputError("entry {} of decoder_ids {}", output, error.what());
  }
}

}  // namespace

FrameRouter FrameRouter::from(const BlockSetup& setup, uint32_t link, uint32_t slot_size) {
  FrameRouter router{.link = link, .slot_size = slot_size, .count_requests = setup.params.flag("count_requests")};
  for (uint32_t output = 0; output < kMostPorts; ++output) {
    if (!setup.is_connected(setup.spec.outputs[output].name)) continue;
    const uint64_t id = decoder_id_of(setup.params, output);
    if (std::ranges::count(std::span(router.decoder_ids).first(router.route_count), id) > 0) {
      throw InputError("decoder_ids holds {} twice", id);
    }
    router.decoder_ids.at(router.route_count) = id;
    router.outputs.at(router.route_count++) = static_cast<uint8_t>(output);
  }
  return router;
}

void FrameRouter::report(std::span<const uint64_t> tallies, uint32_t port_count, Report& report) {
  const std::span frames = tallies.subspan(kFirstPortFrames, port_count);
  report.figures.insert(report.figures.end(), {{"frames_by_port", Value::List(frames.begin(), frames.end())},
                                               {"overruns", tallies[kOverruns]},
                                               {"oversized_frames", tallies[kOversized]},
                                               {"request_id_gaps", tallies[kRequestIdGaps]},
                                               {"repeated_frames", tallies[kRepeats]}});
}

}  // namespace headrace::net
