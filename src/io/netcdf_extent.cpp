#include "io/netcdf_extent.hpp"

#include <netcdf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <sonde/parallel/error.hpp>
#include <vector>

namespace sonde {
namespace {

Index padded_to_four(Index bytes) { return (bytes + 3) / 4 * 4; }

/// The library does not tell where a variable starts. It tells all else that the header holds,
/// though, and so where in the header that offset stands.
class ClassicHeader {
 public:
  ClassicHeader(int id, const File& file) : id_(id), file_(&file) {
    const char version = file.head(4).back();
    count_bytes_ = version == 5 ? 8 : 4;
    offset_bytes_ = version == 1 ? 4 : 8;
  }

  Index file_bytes() {
    int dimensions = 0;
    int variables = 0;
    require(nc_inq(id_, &dimensions, &variables, nullptr, &record_dimension_));
    position_ = 4 + count_bytes_ + list_bytes();
    for (int i = 0; i < dimensions; ++i) {
      std::size_t length = 0;
      require(nc_inq_dim(id_, i, name_.data(), &length));
      lengths_.push_back(static_cast<Index>(length));
      position_ += name_bytes() + count_bytes_;
    }
    skip_attributes(NC_GLOBAL);
    position_ += list_bytes();
    for (int i = 0; i < variables; ++i) add_variable(i);
    if (record_variables_ == 0 || lengths_[record_dimension_] == 0) return fixed_end_;
    const Index step = record_variables_ == 1 ? last_record_bytes_ : record_bytes_;
    return std::max(fixed_end_, first_record_end_ + times(step, lengths_[record_dimension_] - 1));
  }

 private:
  void require(int status) const {
    if (status != NC_NOERR) throw InputError("{}: {}", file_->name(), nc_strerror(status));
  }
  [[nodiscard]] Index times(Index a, Index b) const {
    require(a < 0 || b < 0 || (b > 0 && a > (Index{1} << 50) / b) ? NC_EVARSIZE : NC_NOERR);
    return a * b;
  }
  [[nodiscard]] Index list_bytes() const { return 4 + count_bytes_; }
  [[nodiscard]] Index name_bytes() const {
    return count_bytes_ + padded_to_four(static_cast<Index>(std::strlen(name_.data())));
  }
  [[nodiscard]] Index type_bytes(nc_type type) const {
    std::size_t bytes = 0;
    require(nc_inq_type(id_, type, nullptr, &bytes));
    return static_cast<Index>(bytes);
  }

  void skip_attributes(int variable) {
    int count = 0;
    require(nc_inq_varnatts(id_, variable, &count));
    position_ += list_bytes();
    for (int i = 0; i < count; ++i) {
      nc_type type = NC_NAT;
      std::size_t length = 0;
      require(nc_inq_attname(id_, variable, i, name_.data()));
      require(nc_inq_att(id_, variable, name_.data(), &type, &length));
      position_ += name_bytes() + 4 + count_bytes_ +
                   padded_to_four(static_cast<Index>(length) * type_bytes(type));
    }
  }

  void add_variable(int variable) {
    nc_type type = NC_NAT;
    int rank = 0;
    require(nc_inq_var(id_, variable, name_.data(), &type, &rank, nullptr, nullptr));
    std::vector<int> dimensions(rank);
    require(nc_inq_vardimid(id_, variable, dimensions.data()));
    position_ += name_bytes() + ((1 + rank) * count_bytes_);
    skip_attributes(variable);
    position_ += 4 + count_bytes_;
    Index bytes = type_bytes(type);
    for (const int dimension : dimensions) {
      if (dimension != record_dimension_) bytes = times(bytes, lengths_.at(dimension));
    }
    const Index end = read_offset() + bytes;
    if (rank == 0 || dimensions.front() != record_dimension_) {
      fixed_end_ = std::max(fixed_end_, end);
      return;
    }
    ++record_variables_;
    last_record_bytes_ = bytes;
    record_bytes_ += padded_to_four(bytes);
    first_record_end_ = std::max(first_record_end_, end);
  }

  Index read_offset() {
    std::string big_endian(offset_bytes_, '\0');
    file_->read(std::exchange(position_, position_ + offset_bytes_), big_endian);
    Index offset = 0;
    for (const char byte : big_endian) offset = times(offset, 256) + (byte & 0xff);
    return offset;
  }

  int id_;
  const File* file_;
  Index count_bytes_ = 0;
  Index offset_bytes_ = 0;
  Index position_ = 0;
  std::array<char, NC_MAX_NAME + 1> name_{};
  std::vector<Index> lengths_;
  int record_dimension_ = -1;
  int record_variables_ = 0;
  Index fixed_end_ = 0;
  Index first_record_end_ = 0;
  Index record_bytes_ = 0;
  Index last_record_bytes_ = 0;
};

}  // namespace

Index classic_netcdf_bytes(int id, const File& file) {
  return ClassicHeader(id, file).file_bytes();
}

}  // namespace sonde
