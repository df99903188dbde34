#include "headrace/tests/blocks/io/file/file_support.h"

#include <array>
#include <functional>
#include <random>

#include "headrace/blocks/io/file/item_writer.h"
#include "headrace/core/bits.h"

namespace headrace::test {
namespace {

constexpr uint64_t kRingItems = 37;

uint64_t random_below(uint64_t limit) {
  static std::mt19937_64 generator(1);
  return generator() % limit;
}

class TestRing {
 public:
  explicit TestRing(uint64_t width) : width_(width), slots_(kRingItems * packed_size(width) + 1) {}

  /// Full of stale ones.
  Span random_span(uint64_t count) {
    std::ranges::fill(slots_, 0xFF);
    return {slots_.data(), kRingItems, random_below(kRingItems), count, packed_size(width_)};
  }

  void collect(const Span& span, uint64_t count, Shots& shots) const {
    for (uint64_t item = 0; item < count; ++item) {
      std::string digits;
      for (uint64_t bit = 0; bit < 8 * span.item_size; ++bit) digits += get_bit(span.at(item), bit) ? '1' : '0';
      EXPECT_EQ(digits.find('1', width_), std::string::npos) << "padding is set in " << digits;
      shots.push_back(digits.substr(0, width_));
    }
  }

 private:
  uint64_t width_;
  std::vector<uint8_t> slots_;
};

Reading read_all(const std::string& path, const FileLayout& layout, const std::function<void()>& feed) {
  Reading reading;
  TestRing items(layout.item.length);
  TestRing observables(layout.observables);
  try {
    ItemReader reader(InputFile(path), layout);
    while (!reader.finished()) {
      const uint64_t room = 1 + random_below(kRingItems);
      const Span item_span = items.random_span(room);
      const Span observable_span = observables.random_span(room);
      const uint64_t count = reader.read(item_span, observable_span, {});
      items.collect(item_span, count, reading.shots);
      observables.collect(observable_span, count, reading.observables);
      if (count == 0) feed();
    }
    reading.warnings = reader.warnings();
  } catch (const InputError& error) {
    reading.error = error.what();
    if (const size_t at = reading.error.find(path); at != std::string::npos) {
      reading.error.replace(at, path.size(), "FILE");
    }
  }
  return reading;
}

}  // namespace

Shots random_shots(uint64_t count, uint64_t width) {
  constexpr auto kOnesInAThousand = std::to_array<uint64_t>({0, 1000, 3, 500, 30});
  Shots shots(count, std::string(width, '0'));
  for (uint64_t shot = 0; shot < count; ++shot) {
    for (char& digit : shots[shot]) digit = random_below(1000) < kOnesInAThousand.at(shot % 5) ? '1' : '0';
  }
  return shots;
}

std::vector<uint8_t> packed(const Shots& shots) {
  std::vector<uint8_t> bytes;
  for (const std::string& shot : shots) {
    for (size_t bit = 0; bit < shot.size(); ++bit) {
      if (bit % 8 == 0) bytes.push_back(0);
      if (shot[bit] == '1') flip_bit(&bytes.back(), bit % 8);
    }
  }
  return bytes;
}

std::string encoded(const Shots& shots, const FileLayout& layout) {
  const ScratchFolder folder;
  ItemWriter writer(OutputFile(folder.path("out")), layout);
  TestRing ring(layout.item.length);
  for (size_t done = 0; done < shots.size();) {
    const Span span = ring.random_span(std::min<uint64_t>(random_below(kRingItems + 1), shots.size() - done));
    for (uint64_t item = 0; item < span.count; ++item) std::ranges::copy(packed({shots[done++]}), span.at(item));
    writer.write(span);
  }
  writer.finish();
  return contents_of(folder.path("out"));
}

Reading read_path(const std::string& path, const FileLayout& layout) {
  return read_all(path, layout, [] {});
}

Reading read_file(std::string_view bytes, const FileLayout& layout) {
  const ScratchFolder folder;
  return read_path(folder.write("in", bytes), layout);
}

Reading read_pipe(std::string_view bytes, const FileLayout& layout, size_t longest_piece) {
  Pipe pipe;
  return read_all(pipe.read_path(), layout, [&] {
    const std::string_view piece = bytes.substr(0, 1 + random_below(longest_piece));
    bytes.remove_prefix(piece.size());
    if (piece.empty()) {
      pipe.write_end.close();
    } else {
      pipe.write(piece);
    }
  });
}

void expect_reading(std::string_view bytes, const FileLayout& layout, const Shots& shots, std::string_view error) {
  SCOPED_TRACE(quote(bytes));
  const Reading from_file = read_file(bytes, layout);
  EXPECT_EQ(from_file.shots, shots);
  EXPECT_EQ(from_file.error, error);
  // A hint at another format depends on how much had arrived.
  const Reading from_pipe = read_pipe(bytes, layout, 1);
  EXPECT_EQ(from_pipe.shots, shots);
  EXPECT_EQ(from_pipe.error.substr(0, from_pipe.error.find(". The file looks")),
            error.substr(0, error.find(". The file looks")));
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  EXPECT_EQ(::pipe(ends.data()), 0);
  read_end = Descriptor(ends[0]);
  write_end = Descriptor(ends[1]);
}

void Pipe::write(std::string_view bytes) const {
  EXPECT_EQ(::write(write_end.number(), bytes.data(), bytes.size()), static_cast<ssize_t>(bytes.size()));
}

}  // namespace headrace::test
