#include <netcdf.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>
#include <sonde/parallel/registry.hpp>

#include "io/array.hpp"
#include "io/hdf5.hpp"
#include "io/netcdf_extent.hpp"
#include "io/slabs.hpp"
#include "io/words.hpp"

/// netCDF's library reads plain HDF5 files too, so one reader serves both.
namespace sonde {
namespace {

using NetcdfName = std::array<char, NC_MAX_NAME + 1>;

void check_netcdf(int status, const std::string& origin) {
  if (status == NC_NOERR) return;
  const bool filter = status == NC_ENOFILTER || status == NC_EFILTER;
  throw InputError("{}: cannot read: {}; {}", origin, nc_strerror(status),
                   filter ? "save it with gzip compression or none"
                          : "the file may be truncated, damaged, or open for writing elsewhere");
}

class NetcdfHandle {
 public:
  explicit NetcdfHandle(const std::filesystem::path& path) {
    const File file(path);
    if (file.head(3) == "CDF") file.require_size(classic_netcdf_bytes(file));
    // An absolute path cannot be taken for a URL.
    const auto absolute = std::filesystem::absolute(path);
    std::size_t buffer_bytes = 1 << 16;
    check_netcdf(nc__open(absolute.c_str(), NC_NOWRITE, &buffer_bytes, &id_), path.string());
  }
  NetcdfHandle(const NetcdfHandle&) = delete;
  NetcdfHandle& operator=(const NetcdfHandle&) = delete;
  ~NetcdfHandle() { nc_close(id_); }
  [[nodiscard]] int id() const { return id_; }

 private:
  int id_ = -1;
};

struct NetcdfVariable {
  int group = 0;
  int id = 0;
  nc_type type = NC_NAT;
  std::vector<Index> shape;
  std::vector<std::string> dimensions;

  [[nodiscard]] bool is_numeric() const { return type != NC_CHAR && type <= NC_UINT64; }

  [[nodiscard]] std::optional<std::string> text(const char* name) const {
    nc_type kind = NC_NAT;
    std::size_t length = 0;
    if (nc_inq_att(group, id, name, &kind, &length) != NC_NOERR) return std::nullopt;
    std::string value(length, '\0');
    if (kind == NC_CHAR && nc_get_att_text(group, id, name, value.data()) == NC_NOERR) {
      return value.substr(0, value.find('\0'));
    }
    char* held = nullptr;
    if (length != 1 || nc_get_att_string(group, id, name, &held) != NC_NOERR) return std::nullopt;
    value = held != nullptr ? held : "";
    nc_free_string(1, &held);
    return value;
  }

  /// Some programs write a number as text.
  [[nodiscard]] std::vector<double> numbers(const char* name) const {
    std::size_t length = 0;
    if (nc_inq_attlen(group, id, name, &length) != NC_NOERR) return {};
    std::vector<double> values(length);
    if (nc_get_att_double(group, id, name, values.data()) == NC_NOERR) return values;
    const std::string typed = text(name).value_or("");
    char* end = nullptr;
    const double value = std::strtod(typed.c_str(), &end);
    return end == typed.c_str() ? std::vector<double>() : std::vector{value};
  }
};

class NetcdfArray final : public Array {
 public:
  NetcdfArray(std::shared_ptr<const NetcdfHandle> file, NetcdfVariable variable, std::string origin)
      : file_(std::move(file)), variable_(std::move(variable)), origin_(std::move(origin)) {
    read_fills();
    for (const double scale : variable_.numbers("scale_factor")) scale_ = scale;
    for (const double offset : variable_.numbers("add_offset")) offset_ = offset;
    if (same_word(variable_.text("_Unsigned").value_or(""), "true")) {
      if (variable_.type == NC_BYTE) wrap_ = 0x1p8;
      if (variable_.type == NC_SHORT) wrap_ = 0x1p16;
      if (variable_.type == NC_INT) wrap_ = 0x1p32;
    }
    fit_chunk_cache();
  }

  [[nodiscard]] std::string origin() const override { return origin_; }
  [[nodiscard]] std::vector<Index> shape() const override { return variable_.shape; }
  [[nodiscard]] std::vector<std::string> dimension_names() const override {
    return variable_.dimensions;
  }
  [[nodiscard]] std::optional<std::string> text_attribute(const std::string& name) const override {
    return variable_.text(name.c_str());
  }

  void read(Range range, std::span<double> out) const override {
    const hdf5::Quiet quiet;
    // The library converts through a buffer as large as the request.
    for_each_piece(range, 1 << 17, [&](Range piece) {
      for (const Hyperslab& box : hyperslabs(variable_.shape, piece)) {
        const std::vector<std::size_t> start(box.start.begin(), box.start.end());
        const std::vector<std::size_t> count(box.count.begin(), box.count.end());
        check_netcdf(nc_get_vara_double(variable_.group, variable_.id, start.data(), count.data(),
                                        &out[box.flat.begin - range.begin]),
                     origin_);
      }
      unpack_values(out.subspan(piece.begin - range.begin, piece.size()));
    });
  }

 private:
  void read_fills() {
    std::vector<double> fills = variable_.numbers("_FillValue");
    // The format gives cells that were never written these values.
    if (fills.empty() && variable_.type == NC_FLOAT) fills = {NC_FILL_FLOAT};
    if (fills.empty() && variable_.type == NC_DOUBLE) fills = {NC_FILL_DOUBLE};
    if (fills.empty() && variable_.type == NC_INT) fills = {NC_FILL_INT};
    if (fills.empty() && variable_.type == NC_SHORT) fills = {NC_FILL_SHORT};
    for (const double value : variable_.numbers("missing_value")) fills.push_back(value);
    for (const double fill : fills) {
      if (std::isnan(fill)) continue;
      fills_.insert(variable_.type == NC_FLOAT ? static_cast<float>(fill) : fill);
    }
  }

  void unpack_values(std::span<double> values) const {
    for (const double fill : fills_) {
      for (double& value : values) {
        value = value == fill ? std::numeric_limits<double>::quiet_NaN() : value;
      }
    }
    if (scale_ == 1 && offset_ == 0 && wrap_ == 0) return;
    for (double& value : values) value = ((value + (value < 0 ? wrap_ : 0)) * scale_) + offset_;
  }

  /// Reading in C order returns to each chunk of one layer many times, so the cache should hold the
  /// layer: otherwise each visit decompresses the chunk again.
  void fit_chunk_cache() const {
    std::vector<std::size_t> chunk(variable_.shape.size());
    int storage = NC_CONTIGUOUS;
    std::size_t item_bytes = 0;
    nc_inq_var_chunking(variable_.group, variable_.id, &storage, chunk.data());
    nc_inq_type(variable_.group, variable_.type, nullptr, &item_bytes);
    if (storage != NC_CHUNKED || size() == 0) return;
    std::size_t bytes = item_bytes;
    std::size_t chunks = 1;
    bool revisited = false;
    for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
      if (revisited) chunks *= (variable_.shape[axis] + chunk[axis] - 1) / chunk[axis];
      revisited = revisited || chunk[axis] > 1;
      bytes *= chunk[axis];
    }
    const std::size_t cache = std::max(bytes, std::min(bytes * chunks, std::size_t{1} << 30));
    check_netcdf(nc_set_var_chunk_cache(variable_.group, variable_.id, cache + (1 << 20),
                                        std::min<std::size_t>(8 * chunks, 1 << 20) + 1009, 0.75F),
                 origin_);
  }

  std::shared_ptr<const NetcdfHandle> file_;
  NetcdfVariable variable_;
  std::string origin_;
  std::set<double> fills_;
  double scale_ = 1;
  double offset_ = 0;
  double wrap_ = 0;
};

class NetcdfFile final : public ArrayFile {
 public:
  explicit NetcdfFile(const std::filesystem::path& path)
      : name_(path.string()), handle_(std::make_shared<NetcdfHandle>(path)) {
    list_group(handle_->id(), "");
  }

  [[nodiscard]] std::vector<std::string> variables() const override { return numeric_; }

  [[nodiscard]] std::vector<std::string> data_variables() const override {
    std::set<std::string> supporting;
    for (const auto& [name, variable] : variables_) {
      const std::string group = name.substr(0, name.rfind('/') + 1);
      for (const std::string& dimension : variable.dimensions) supporting.insert(group + dimension);
      for (const char* link : {"coordinates", "bounds", "edges", "climatology", "cell_measures"}) {
        for (const std::string& other : split_words(variable.text(link).value_or(""))) {
          supporting.insert(group + other);
        }
      }
    }
    std::vector<std::string> names = numeric_;
    std::erase_if(names, [&](const std::string& name) {
      const auto& shape = variables_.at(name).shape;
      const bool axis = shape.size() == 1 && names_time(name);
      return shape.empty() || supporting.contains(name) ||
             (numeric_.size() > 1 && (axis || names_longitude(name) || names_latitude(name)));
    });
    return names;
  }

  [[nodiscard]] std::shared_ptr<const Array> open(const std::string& variable) const override {
    const std::string name = variable.empty() ? only_data_variable() : spelling(variable);
    return std::make_shared<NetcdfArray>(handle_, variables_.at(name),
                                         fmt::format("{}: {}", name_, name));
  }

 private:
  void list_group(int group, const std::string& prefix) {
    NetcdfName name{};
    for (const int id : listed(nc_inq_varids, group)) {
      NetcdfVariable variable{group, id, NC_NAT, {}, {}};
      int rank = 0;
      check_netcdf(nc_inq_var(group, id, name.data(), &variable.type, &rank, nullptr, nullptr),
                   name_);
      const std::string path = prefix + name.data();
      std::vector<int> dimensions(rank);
      check_netcdf(nc_inq_vardimid(group, id, dimensions.data()), name_);
      for (const int dimension : dimensions) {
        std::size_t length = 0;
        check_netcdf(nc_inq_dim(group, dimension, name.data(), &length), name_);
        const std::string_view label = name.data();
        variable.shape.push_back(static_cast<Index>(length));
        variable.dimensions.emplace_back(label.starts_with("phony_dim_") ? "" : label);
      }
      if (variable.is_numeric()) numeric_.push_back(path);
      variables_[path] = std::move(variable);
    }
    for (const int child : listed(nc_inq_grps, group)) {
      check_netcdf(nc_inq_grpname(child, name.data()), name_);
      list_group(child, prefix + name.data() + "/");
    }
  }

  [[nodiscard]] std::vector<int> listed(int (*inquire)(int, int*, int*), int group) const {
    int count = 0;
    check_netcdf(inquire(group, &count, nullptr), name_);
    std::vector<int> ids(count);
    if (count > 0) check_netcdf(inquire(group, &count, ids.data()), name_);
    return ids;
  }

  [[nodiscard]] std::string only_data_variable() const {
    const std::vector<std::string> names = data_variables();
    if (names.size() == 1) return names.front();
    if (numeric_.empty()) throw InputError("{}: holds no array of real numbers", name_);
    throw InputError("{}: holds several variables, so name one: {}", name_,
                     list_words(names.empty() ? numeric_ : names));
  }

  [[nodiscard]] std::string spelling(const std::string& variable) const {
    const std::string name = variable.substr(variable.starts_with('/') ? 1 : 0);
    if (const auto found = find(name)) return *found;
    if (variables_.contains(name)) {
      throw InputError("{}: {}: holds text or records, not real numbers", name_, name);
    }
    throw InputError("{}: has no variable {} of real numbers; it has: {}", name_, name,
                     list_words(numeric_));
  }

  std::string name_;
  std::shared_ptr<const NetcdfHandle> handle_;
  std::map<std::string, NetcdfVariable> variables_;
  std::vector<std::string> numeric_;
};

bool is_netcdf_or_hdf5(std::string_view head) {
  // MATLAB and others put a block of their own before the HDF5 signature.
  const auto signature = head.find("\x89HDF\r\n\x1a\n");
  return (signature != std::string_view::npos && signature % 512 == 0) ||
         head.starts_with("CDF\x01") || head.starts_with("CDF\x02") || head.starts_with("CDF\x05");
}

const Registered<ArrayReader> netcdf_reader_entry(
    "netcdf",
    {is_netcdf_or_hdf5, [](const std::filesystem::path& path) -> std::unique_ptr<ArrayFile> {
       const hdf5::Quiet quiet;
       return std::make_unique<NetcdfFile>(path);
     }});

}  // namespace
}  // namespace sonde
