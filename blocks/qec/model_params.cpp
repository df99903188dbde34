#include "headrace/blocks/qec/model_params.h"

#include "headrace/blocks/qec/model/model_cache.h"
#include "headrace/core/error.h"

namespace headrace::qec {

std::vector<ParamSpec> model_params(const std::vector<ParamSpec>& more) {
  std::vector<ParamSpec> specs = {
      {.name = "model",
       .type = ParamType::kInputFile,
       .help = "A Stim detector error model. Give this or config.",
       .accepts_bytes = true},
      {.name = "config", .type = ParamType::kInputFile, .help = "CUDA-Q's decoder YAML.", .accepts_bytes = true},
      {.name = "decoder_id",
       .type = ParamType::kCount,
       .help = "Which decoder of config to use, if it has several.",
       .maximum = UINT32_MAX},
  };
  specs.insert(specs.end(), more.begin(), more.end());
  return specs;
}

CudaqDecoder load_folded_model(const Params& params) {
  if (params.has("model") == params.has("config")) {
    throw InputError("{}; expected either 'model', a Stim model, or 'config', CUDA-Q's decoder YAML",
                     params.has("model") ? "two models are given" : "no model is given");
  }
  const bool is_stim = params.has("model");
  if (is_stim && params.has("decoder_id")) {
    throw InputError("'decoder_id' chooses within 'config', but 'model' is given");
  }
  const auto config =
      shared_config(params.value(is_stim ? "model" : "config"), is_stim ? ModelFormat::kStim : ModelFormat::kCudaq);
  CudaqDecoder decoder = config->decoder(params.optional_count("decoder_id"));
  decoder.folded = {config, decoder.folded.get()};
  return decoder;
}

CudaqDecoder load_model(const Params& params) { return load_folded_model(params).unrolled(); }

uint64_t shot_bits_of(const CudaqDecoder& decoder, const Params& params) {
  const uint64_t window_bits = params.optional_count("window_bits").value_or(decoder.shot_bits());
  if (window_bits < decoder.shot_bits()) {
    throw InputError("window_bits is {}, but the detectors read {} measurements", window_bits, decoder.shot_bits());
  }
  if (window_bits == 0) throw InputError("the model has no detectors, so a window would hold no measurements");
  return window_bits;
}

CudaqDecoder load_windowed_model(const Params& params) {
  CudaqDecoder decoder = load_model(params);
  decoder.window_bits = static_cast<uint32_t>(shot_bits_of(decoder, params));
  return decoder;
}

}  // namespace headrace::qec
