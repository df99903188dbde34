#include "headrace/blocks/qec/decoder/decoder.h"

#include <algorithm>

#include "headrace/bindings/python/qec/arrays.h"
#include "headrace/bindings/python/qec/blocking_call.h"
#include "headrace/bindings/python/qec/module.h"
#include "headrace/blocks/qec/decoder/clipped_priors.h"
#include "headrace/blocks/qec/model/cudaq_config.h"
#include "headrace/blocks/qec/model/cudaq_relay_args.h"
#include "headrace/blocks/qec/model/dem.h"
#include "headrace/blocks/qec/relay_params.h"
#include "headrace/blocks/qec/relay_presets.h"
#include "headrace/blocks/qec/staging/decode_method.h"
#include "headrace/blocks/qec/window/relay_windows.h"

namespace headrace::python {
namespace {

/// A model, still folded, with the options that came with it.
using Source = qec::CudaqDecoder;

Source read_dem(std::string_view text, std::string_view name) {
  const BlockingCall call;
  Source source;
  source.folded = std::make_shared<const qec::FoldedModel>(qec::parse_folded_dem(text, name));
  return source;
}

Source read_config(std::string_view text, std::string_view name, py::handle decoder_id) {
  const auto id = decoder_id.is_none() ? std::nullopt : std::optional(decoder_id.cast<uint32_t>());
  const BlockingCall call;
  return qec::parse_folded_config(text, name).decoder(id);
}

template <class T>
std::vector<T> to_vector(py::handle array) {
  const HeldArray held(array);
  return {held.values<T>().begin(), held.values<T>().end()};
}

/// Each matrix is its row count, then the starts and the indices of its columns.
/// `cudaq_args` is None, or nv-qldpc-decoder's options as JSON. If those only give priors, Relay-BP's defaults stand.
Source read_matrices(const py::tuple& checks, const py::tuple& observables, py::handle priors, py::handle cudaq_args) {
  const auto columns_of = [](const py::tuple& matrix) {
    return qec::SparseRows{to_vector<uint32_t>(matrix[1]), to_vector<uint32_t>(matrix[2])};
  };
  Source source;
  qec::ErrorModel model{checks[0].cast<uint32_t>(), observables[0].cast<uint32_t>(), to_vector<double>(priors),
                        columns_of(checks), columns_of(observables)};
  if (!cudaq_args.is_none()) {
    const YamlNode args = YamlNode::parse(cudaq_args.cast<std::string_view>(), "options");
    const auto is_prior = [](const YamlNode& entry) {
      return entry.key() == "error_rate" || entry.key() == "error_rate_vec";
    };
    if (!std::ranges::all_of(args.entries(), is_prior)) {
      source.relay = qec::detail::read_relay_options(args, model.error_count());
    }
    model.probabilities = qec::detail::read_error_rates(args, model.error_count());
  }
  source.folded = std::make_shared<const qec::FoldedModel>(qec::fold(std::move(model)));
  return source;
}

/// In a file a blank value is a likely slip, but None is how Python says none.
Params checked_options(std::vector<Setting> settings) {
  const std::vector<ParamSpec> specs = qec::window_params(qec::relay_params());
  for (Setting& setting : settings) {
    const auto spec = std::ranges::find(specs, setting.name, &ParamSpec::name);
    if (spec != specs.end() && spec->accepts_none && setting.value.is_none()) setting.value = "none";
  }
  return {specs, settings};
}

qec::DecodeMethod choose_method(const Source& source, const std::vector<Setting>& settings,
                                std::vector<std::string>& warnings) {
  if (source.lut_error_depth) {
    const Params params({{.name = "lut_error_depth", .type = ParamType::kCount, .minimum = 1, .maximum = UINT32_MAX}},
                        settings);
    return qec::table_method(qec::unroll(*source.folded),
                             params.optional_count("lut_error_depth").value_or(*source.lut_error_depth));
  }
  const Params params = checked_options(settings);
  const qec::RelayOptions options = qec::with_params(source.relay, params);
  warnings = qec::idle_options(options, params);
  const auto windows = qec::window_options(params, source.windows);
  if (windows) return qec::windowed_method(source.folded, *windows, options, warnings);
  const qec::ErrorModel model = qec::unroll(*source.folded);
  qec::DecodeMethod method = qec::relay_method(model, options);
  qec::warn_of_clipped_priors(qec::prepare(model), options, method.arithmetic, warnings);
  return method;
}

/// Gives the decoder and its warnings.
py::tuple make_decoder(const Source& source, const py::dict& options, std::string device, size_t threads) {
  const std::vector<Setting> settings = to_settings(options);
  std::vector<std::string> warnings;
  qec::Decoder decoder = [&] {
    const BlockingCall call;
    if (device == "auto" && source.cuda_device_id) device = Device::gpu(*source.cuda_device_id).name();
    return qec::Decoder(choose_method(source, settings, warnings), device, threads);
  }();
  py::list messages;
  for (const std::string& warning : warnings) messages.append(warning);
  return py::make_tuple(std::move(decoder), messages);
}

/// `details` is empty, or holds converged, iterations, corrections, marginals and confidence. Gives a warning, or "".
std::string decode(qec::Decoder& decoder, uint64_t shot_count, py::handle detectors, py::handle priors,
                   py::handle predictions, const py::tuple& details, bool packed_shots, bool packed_answers) {
  const auto detail = [&](size_t index) {
    return HeldArray(details.empty() ? py::none() : py::object(details[index]));
  };
  const std::array held{HeldArray(detectors),
                        HeldArray(priors),
                        HeldArray(predictions),
                        detail(0),
                        detail(1),
                        detail(2),
                        detail(3),
                        detail(4)};
  BlockingCall call;
  return decoder.decode({
      .shot_count = shot_count,
      .detectors = held[0].input(packed_shots),
      .priors = held[1].input(),
      .predictions = held[2].output(!packed_answers),
      .converged = held[3].output(),
      .iterations = held[4].output(),
      .corrections = held[5].output(!packed_answers),
      .marginals = held[6].output(),
      .confidence = held[7].output(),
      .check_interruption = [&] { call.check_interruption(); },
  });
}

py::tuple describe(const qec::Decoder& decoder) {
  return py::make_tuple(decoder.detector_count(), decoder.observable_count(), decoder.error_count(),
                        decoder.device().name(), decoder.description());
}

}  // namespace

void bind_decoder(py::module_& module) {
  const py::class_<Source> source(module, "Source");
  module.def("read_dem", read_dem).def("read_config", read_config).def("read_matrices", read_matrices);
  py::class_<qec::Decoder>(module, "Decoder").def("decode", decode).def("describe", describe);
  module.def("make_decoder", make_decoder);
  module.def("check_options", [](const py::dict& options) { checked_options(to_settings(options)); });
  module.def("presets", [] {
    py::dict presets;
    for (const std::string& name : qec::preset_names()) {
      presets[from_text(name)] = from_settings(qec::preset_settings(name));
    }
    return presets;
  });
}

}  // namespace headrace::python
