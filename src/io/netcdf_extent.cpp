#include "io/netcdf_extent.hpp"

#include <netcdf.h>

#include <algorithm>
#include <array>
#include <sonde/parallel/error.hpp>
#include <utility>
#include <vector>

namespace sonde {
namespace {

Index padded_to_four(Index bytes) { return (bytes + 3) / 4 * 4; }

/// Walks the header of CDF-1, CDF-2 or CDF-5: the record count, and then lists of the dimensions,
/// the attributes and the variables.
class ClassicHeader {
 public:
  explicit ClassicHeader(const File& file) : file_(&file) {
    const char version = file.head(4).back();
    count_bytes_ = version == 5 ? 8 : 4;
    offset_bytes_ = version == 1 ? 4 : 8;
  }

  Index file_bytes() {
    const Index records = count();
    for (Index left = list_length(); left > 0; --left) {
      skip_name();
      lengths_.push_back(count());
    }
    skip_attributes();
    for (Index left = list_length(); left > 0; --left) add_variable();
    if (record_variables_ == 0 || records == 0) return fixed_end_;
    const Index step = record_variables_ == 1 ? last_record_bytes_ : record_bytes_;
    return std::max(fixed_end_, first_record_end_ + times(step, records - 1));
  }

 private:
  static constexpr Index most_bytes = Index{1} << 50;

  void require(bool sound) const {
    if (sound) return;
    throw InputError("{}: the netCDF header is damaged near byte {}", file_->name(), position_);
  }
  [[nodiscard]] Index times(Index a, Index b) const {
    require(b == 0 || a <= most_bytes / b);
    return a * b;
  }

  Index integer(Index bytes) {
    std::string big_endian(bytes, '\0');
    file_->read(std::exchange(position_, position_ + bytes), big_endian);
    Index value = 0;
    for (const char byte : big_endian) value = times(value, 256) + (byte & 0xff);
    return value;
  }
  Index count() { return integer(count_bytes_); }
  Index list_length() {
    position_ += 4;
    return count();
  }
  Index type_bytes() {
    constexpr std::array sizes{1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    const Index type = integer(4);
    require(type >= NC_BYTE && type <= NC_UINT64);
    return sizes.at(type - NC_BYTE);
  }
  void skip_name() {
    const Index length = count();
    require(length >= 1 && length <= NC_MAX_NAME);
    position_ += padded_to_four(length);
  }
  void skip_attributes() {
    for (Index left = list_length(); left > 0; --left) {
      skip_name();
      const Index each = type_bytes();
      const Index bytes = times(each, count());
      position_ += padded_to_four(bytes);
    }
  }

  void add_variable() {
    skip_name();
    const Index rank = count();
    require(rank <= NC_MAX_VAR_DIMS);
    Index cells = 1;
    bool in_records = false;
    for (Index axis = 0; axis < rank; ++axis) {
      const Index dimension = count();
      require(dimension < std::ssize(lengths_));
      in_records = in_records || lengths_[dimension] == 0;
      cells = times(cells, std::max<Index>(lengths_[dimension], 1));
    }
    skip_attributes();
    const Index bytes = times(cells, type_bytes());
    position_ += count_bytes_;
    const Index end = integer(offset_bytes_) + bytes;
    if (!in_records) {
      fixed_end_ = std::max(fixed_end_, end);
      return;
    }
    ++record_variables_;
    last_record_bytes_ = bytes;
    record_bytes_ += padded_to_four(bytes);
    require(record_bytes_ <= most_bytes);
    first_record_end_ = std::max(first_record_end_, end);
  }

  const File* file_;
  Index count_bytes_ = 0;
  Index offset_bytes_ = 0;
  Index position_ = 4;
  /// 0 for the dimension that counts records.
  std::vector<Index> lengths_;
  Index record_variables_ = 0;
  Index fixed_end_ = 0;
  Index first_record_end_ = 0;
  Index record_bytes_ = 0;
  Index last_record_bytes_ = 0;
};

}  // namespace

Index classic_netcdf_bytes(const File& file) { return ClassicHeader(file).file_bytes(); }

}  // namespace sonde
