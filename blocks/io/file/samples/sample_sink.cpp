// file_sink, for the formats of samples.
#include <algorithm>
#include <cmath>

#include "headrace/blocks/io/file/output_file.h"
#include "headrace/blocks/io/file/samples/sample_format.h"
#include "headrace/blocks/io/file/samples/sigmf.h"
#include "headrace/blocks/io/file/samples/wav.h"
#include "headrace/core/error.h"

namespace headrace {
namespace {

constexpr uint64_t kScalarsEncodedAtOnce = uint64_t{32} << 10;

/// Writes samples with nothing around them. The classes for the containers add to it.
class SampleSink : public Block {
 public:
  SampleSink(const BlockSetup& setup, const SampleFormat& format)
      : Block(setup), path_(setup.params.text("path")), format_(format) {
    layout_.sample_rate = stated_sample_rate(setup.params);
    if (setup.params.has("encoding")) asked_ = SampleEncoding::parse(setup.params.text("encoding"));
  }

  void plan(const PlanContext& context) override {
    const ItemType type = inputs[0].type;
    const std::optional<SampleEncoding> given = SampleEncoding::of(type.element);
    if (!given || type.length == 0) {
      throw InputError("format {} holds samples, such as f32 or cf32, but the items are {}; use format raw",
                       format_.name, type.name());
    }
    given_ = *given;
    layout_.channels = type.length;
    layout_.encoding = choose_encoding();
    // A NaN is a burst of noise in some players, so a WAV file's floats are looked at too.
    const bool is_wav = format_.container == SampleFormat::Container::kWav;
    converts_ = given_.scalar != layout_.encoding.scalar || (is_wav && given_.scalar == Scalar::kF32);
    if (converts_) {
      floats_.resize(kScalarsEncodedAtOnce);
      encoded_.resize(kScalarsEncodedAtOnce * layout_.encoding.scalar_size());
    }
    plan_files(context);
  }

  std::string description() const override {
    const bool bare = format_.container == SampleFormat::Container::kNone;
    return fmt::format("writes {} as {}{}", path_ == "-" ? "standard output" : path_, format_.name,
                       bare ? "" : fmt::format(" ({})", layout_.encoding.name()));
  }

  void work(Work& work) override {
    if (!output_->is_open()) begin();
    const Span& items = work.in[0].items;
    for (uint64_t done = 0; done < items.count; done += items.contiguous(done)) {
      write(items.at(done), items.contiguous(done) * layout_.frame_scalars());
    }
    data_size_ += items.count * layout_.frame_size();
    wrote(work.in[0]);
  }

  void stop(const Ending& ending) override {
    if (!output_->is_open()) {
      if (ending.failed || ending.cut_short) return;
      begin();
    }
    // A call that failed may have written some of its pieces, and a piece may end within a frame.
    if (ending.failed && format_.container != SampleFormat::Container::kWav && output_->can_overwrite()) {
      output_->truncate(data_size_);
    }
    end();
    output_->close();
  }

  Report report() const override {
    Report report{.warnings = warnings_};
    if (!converts_) return report;
    report.figures = {{"clipped", losses_.clipped}, {"not_numbers", losses_.not_numbers}};
    if (losses_.clipped > 0) {
      report.warnings.push_back(
          fmt::format("{} of the {} values in {} were clipped: the peak is {:.3g}, and full scale 1", losses_.clipped,
                      data_size_ / layout_.encoding.scalar_size(), output_->name(), losses_.peak));
    }
    if (losses_.not_numbers > 0) {
      report.warnings.push_back(fmt::format("{} values were {}, and are 0 in {}", losses_.not_numbers,
                                            layout_.encoding.is_float() ? "NaN or infinite" : "NaN", output_->name()));
    }
    return report;
  }

 protected:
  virtual SampleEncoding choose_encoding() const {
    if (format_.encoding.complex == given_.complex) return format_.encoding;
    throw InputError("format {} holds {} samples, but the items are {}; use a name that ends in .{}", format_.name,
                     given_.complex ? "real" : "complex", inputs[0].type.name(), given_.complex ? "cf32" : "f32");
  }

  virtual void plan_files(const PlanContext& context) { output_.emplace(path_, &context.aborted); }
  virtual void begin() {}
  virtual void wrote(const Input& /*input*/) {}
  virtual void end() {}

  std::string path_;
  SampleEncoding given_;
  std::optional<SampleEncoding> asked_;
  SampleLayout layout_;
  std::optional<OutputFile> output_;
  uint64_t data_size_ = 0;
  std::vector<std::string> warnings_;

 private:
  void write(const uint8_t* scalars, uint64_t count) {
    const auto write_bytes = [&](const uint8_t* bytes, uint64_t scalar_count) {
      output_->write({reinterpret_cast<const char*>(bytes), scalar_count * layout_.encoding.scalar_size()});
    };
    if (!converts_) return write_bytes(scalars, count);
    for (uint64_t done = 0; done < count; done += kScalarsEncodedAtOnce) {
      const uint64_t run = std::min(kScalarsEncodedAtOnce, count - done);
      decode_scalars(given_, scalars + done * given_.scalar_size(), run, floats_.data());
      encode_scalars(layout_.encoding, floats_.data(), run, encoded_.data(), losses_);
      write_bytes(encoded_.data(), run);
    }
  }

  SampleFormat format_;
  bool converts_ = false;
  std::vector<float> floats_;
  std::vector<uint8_t> encoded_;
  EncodingLosses losses_;
};

/// The header follows each write, so the file is valid however the process ends.
class WavSink final : public SampleSink {
 public:
  using SampleSink::SampleSink;

 private:
  SampleEncoding choose_encoding() const override {
    const bool kept = given_.scalar == Scalar::kU8 || given_.scalar == Scalar::kI32;
    const Scalar scalar = asked_ ? asked_->scalar : kept ? given_.scalar : Scalar::kI16;
    if (scalar == Scalar::kI8) throw InputError("parameter 'encoding' is i8, but WAV's 8-bit samples are u8");
    return {.scalar = scalar, .complex = given_.complex, .zero_is_a_code = true};
  }

  void plan_files(const PlanContext& context) override {
    check_wav_layout(layout_);
    SampleSink::plan_files(context);
    if (const double rate = *layout_.sample_rate; std::abs(rate - std::round(rate)) > 1e-9 * rate) {
      warnings_.push_back(fmt::format("{} states {} Hz in place of {}, as WAV holds a whole number", output_->name(),
                                      std::round(rate), rate));
    }
  }

  void begin() override { output_->write(wav_header(layout_, std::nullopt)); }

  void wrote(const Input& /*input*/) override {
    if (output_->can_overwrite()) output_->overwrite_start(wav_header(layout_, data_size_));
  }

  void end() override {
    if (output_->can_overwrite()) {
      // A write that failed may have left a part of its samples.
      output_->truncate(wav_header(layout_, data_size_).size() + data_size_ + data_size_ % 2);
      output_->overwrite_start(wav_header(layout_, data_size_, data_size_ % 2 == 1));
    } else if (data_size_ >= UINT32_MAX) {
      warnings_.push_back(
          fmt::format("{} cannot seek, so its header gives no length; some readers stop at 4 GiB", output_->name()));
    }
  }
};

/// The metadata is written before the samples, in case the process dies, and again with the tags at the end.
class SigmfSink final : public SampleSink {
 public:
  SigmfSink(const BlockSetup& setup, const SampleFormat& format) : SampleSink(setup, format) {
    if (is_sigmf_archive(path_)) {
      throw InputError("SigMF archives are only read; write {}-meta, and pack the pair with tar", path_);
    }
    paths_ = SigmfPaths::of(path_);
    if (setup.params.has("frequency")) frequency_ = setup.params.number("frequency");
  }

 private:
  SampleEncoding choose_encoding() const override {
    const Scalar scalar = asked_.value_or(given_).scalar;
    if (scalar == Scalar::kI24) throw InputError("parameter 'encoding' is i24, which SigMF lacks; use i16 or i32");
    return {.scalar = scalar, .complex = given_.complex};
  }

  void plan_files(const PlanContext& context) override {
    aborted_ = &context.aborted;
    output_.emplace(paths_.data, aborted_);
    [[maybe_unused]] const OutputFile checked(paths_.meta);
    if (!layout_.sample_rate) {
      warnings_.push_back(fmt::format("{} states no rate, since streams carry none; set sample_rate", paths_.meta));
    }
  }

  void begin() override { write_metadata(); }

  void wrote(const Input& input) override {
    for (uint64_t index = 0; index < input.tags.count; ++index) layout_.tags.push_back(*input.tags.at<Tag>(index));
  }

  void end() override {
    if (!layout_.tags.empty()) write_metadata();
  }

  void write_metadata() const { OutputFile(paths_.meta, aborted_).replace(sigmf_metadata(layout_, frequency_)); }

  SigmfPaths paths_;
  std::optional<double> frequency_;
  const std::atomic<bool>* aborted_ = nullptr;
};

}  // namespace

std::unique_ptr<Block> make_sample_sink(const BlockSetup& setup, const SampleFormat& format) {
  if (format.container == SampleFormat::Container::kWav) return std::make_unique<WavSink>(setup, format);
  if (format.container == SampleFormat::Container::kSigmf) return std::make_unique<SigmfSink>(setup, format);
  return std::make_unique<SampleSink>(setup, format);
}

}  // namespace headrace
