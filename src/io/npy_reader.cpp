#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <sonde/parallel/registry.hpp>

#include "io/array.hpp"
#include "io/file.hpp"
#include "io/slabs.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

struct Half {
  std::uint16_t bits;
  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    double size = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::nan("");
    return (bits >> 15) != 0 ? -size : size;
  }
};

/// Converts items that lie `step` bytes apart.
using ItemDecoder = void (*)(const char* bytes, Index step, std::span<double> out);

template <class T, bool swapped>
void decode_items(const char* bytes, Index step, std::span<double> out) {
  for (Index i = 0; i < std::ssize(out); ++i) {
    std::array<char, sizeof(T)> item{};
    std::memcpy(item.data(), bytes + (i * step), sizeof(T));
    if constexpr (swapped) std::ranges::reverse(item);
    out[i] = static_cast<double>(std::bit_cast<T>(item));
  }
}

template <bool swapped>
ItemDecoder item_decoder(std::string_view type) {
  if (type == "f8") return decode_items<double, swapped>;
  if (type == "f4") return decode_items<float, swapped>;
  if (type == "f2") return decode_items<Half, swapped>;
  if (type == "i8") return decode_items<std::int64_t, swapped>;
  if (type == "i4") return decode_items<std::int32_t, swapped>;
  if (type == "i2") return decode_items<std::int16_t, swapped>;
  if (type == "i1") return decode_items<std::int8_t, false>;
  if (type == "u8") return decode_items<std::uint64_t, swapped>;
  if (type == "u4") return decode_items<std::uint32_t, swapped>;
  if (type == "u2") return decode_items<std::uint16_t, swapped>;
  if (type == "u1" || type == "b1") return decode_items<std::uint8_t, false>;
  return nullptr;
}

class NpyArray final : public Array {
 public:
  explicit NpyArray(const std::filesystem::path& path) : file_(path) {
    const std::string header = read_header();
    read_type(header);
    read_shape(header);
    file_.require_size(start_ + (size() * item_bytes_));
    const std::string_view order = header_value(header, "fortran_order");
    if (!order.starts_with("True") && !order.starts_with("False")) fail("its order is unreadable");
    if (order.starts_with("True") && shape_.size() > 1) map_fortran_order();
  }

  [[nodiscard]] std::string origin() const override { return file_.name(); }
  [[nodiscard]] std::vector<Index> shape() const override { return shape_; }

  void read(Range range, std::span<double> out) const override {
    const auto part = [&](Range run) { return out.subspan(run.begin - range.begin, run.size()); };
    if (mapping_) {
      for_each_run(shape_, strides_, range, [&](Range run, Index offset) {
        decode_(mapping_.get() + start_ + offset, strides_.back(), part(run));
      });
    } else if (decode_ == decode_items<double, false>) {
      file_.read(start_ + (8 * range.begin),
                 {reinterpret_cast<char*>(out.data()), part(range).size_bytes()});
    } else {
      std::vector<char> bytes;
      for_each_piece(range, 1 << 15, [&](Range piece) {
        bytes.resize(piece.size() * item_bytes_);
        file_.read(start_ + (piece.begin * item_bytes_), bytes);
        decode_(bytes.data(), item_bytes_, part(piece));
      });
    }
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError("{}: not a usable .npy file: {}", file_.name(), cause);
  }

  /// Six bytes of magic, two of version, the header's length, and a Python dictionary.
  std::string read_header() {
    std::array<char, 12> lead{};
    file_.read(0, lead);
    if (lead[6] < 1 || lead[6] > 3) fail("its format version is unknown");
    const Index text_start = lead[6] == 1 ? 10 : 12;
    Index length = 0;
    for (Index i = text_start - 1; i >= 8; --i) length = (length << 8) | (lead[i] & 0xff);
    start_ = text_start + length;
    file_.require_size(start_);
    return file_.head(std::min<Index>(start_, 1 << 16)).substr(text_start);
  }

  /// The header from the value of `key` on.
  [[nodiscard]] std::string_view header_value(std::string_view header, std::string_view key) const {
    const auto start = header.find_first_not_of(": ", header.find(':', header.find(key)));
    if (start == std::string_view::npos) fail(fmt::format("its header has no {}", key));
    return header.substr(start);
  }

  void read_type(std::string_view header) {
    const std::string_view value = header_value(header, "descr");
    const std::string_view type = value.substr(1, value.find(value.front(), 1) - 1);
    if (type.size() == 3 && std::string_view("<>|=").find(type[0]) != std::string_view::npos) {
      const bool swapped = type[0] == (std::endian::native == std::endian::little ? '>' : '<');
      decode_ = swapped ? item_decoder<true>(type.substr(1)) : item_decoder<false>(type.substr(1));
      item_bytes_ = type[2] - '0';
    }
    if (decode_ == nullptr) {
      fail(fmt::format("it holds {}; save it with astype(float)",
                       value.front() == '['
                           ? "records with named fields"
                           : fmt::format("the type '{}', not real numbers", type.substr(0, 12))));
    }
  }

  void read_shape(std::string_view header) {
    const std::string_view value = header_value(header, "shape");
    const auto close = value.find(')');
    if (value.front() != '(' || close == std::string_view::npos) fail("its shape is unreadable");
    double cells = 1;
    for (const std::string& word : split_words(value.substr(1, close - 1))) {
      Index length = -1;
      const auto parsed = std::from_chars(word.data(), word.data() + word.size(), length);
      cells *= static_cast<double>(std::max<Index>(length, 1));
      if (length < 0 || (*parsed.ptr != '\0' && *parsed.ptr != 'L') || cells > 1e17) {
        fail("its shape is unreadable");
      }
      shape_.push_back(length);
    }
  }

  /// A range in C order is strewn over such a file, so the page cache serves it best.
  void map_fortran_order() {
    Index stride = item_bytes_;
    for (const Index length : shape_) strides_.push_back(std::exchange(stride, stride * length));
    const Index bytes = file_.size();
    void* memory = ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file_.descriptor(), 0);
    if (memory == MAP_FAILED) fail("it is in Fortran order, and cannot be mapped into memory");
    mapping_.reset(static_cast<char*>(memory), [bytes](char* first) { ::munmap(first, bytes); });
  }

  File file_;
  Index start_ = 0;
  Index item_bytes_ = 0;
  ItemDecoder decode_ = nullptr;
  std::vector<Index> shape_;
  std::vector<Index> strides_;
  std::shared_ptr<char> mapping_;
};

class NpyFile final : public ArrayFile {
 public:
  explicit NpyFile(const std::filesystem::path& path) : array_(std::make_shared<NpyArray>(path)) {}

  [[nodiscard]] std::vector<std::string> variables() const override { return {""}; }
  [[nodiscard]] std::shared_ptr<const Array> open(const std::string& variable) const override {
    if (variable.empty()) return array_;
    throw InputError("{}: has no variable {}: an .npy file holds one array with no name",
                     array_->origin(), variable);
  }

 private:
  std::shared_ptr<const Array> array_;
};

const Registered<ArrayReader> npy_reader_entry(
    "npy", {[](std::string_view head) { return head.starts_with("\x93NUMPY"); },
            [](const std::filesystem::path& path) -> std::unique_ptr<ArrayFile> {
              return std::make_unique<NpyFile>(path);
            }});

}  // namespace
}  // namespace sonde
