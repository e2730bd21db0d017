#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <sonde/parallel/petsc.hpp>

#include "io/attribute.hpp"
#include "io/field_writer.hpp"
#include "io/file.hpp"
#include "io/slabs.hpp"

namespace sonde {
namespace {

using hdf5::check;
using hdf5::Handle;

/// Values as HDF5 takes them.
struct TypedValues {
  Handle type;
  const void* data;
};

template <class T>
TypedValues typed_values(const std::vector<T>& values, std::vector<const char*>& texts) {
  if constexpr (std::is_same_v<T, std::string>) {
    for (const std::string& text : values) texts.push_back(text.c_str());
    return {hdf5::text_type(), static_cast<const void*>(texts.data())};
  } else {
    const hid_t integer = sizeof(T) == 1 ? H5T_NATIVE_INT8 : H5T_NATIVE_INT64;
    return {Handle(H5Tcopy(std::is_integral_v<T> ? integer : H5T_NATIVE_DOUBLE)), values.data()};
  }
}

void write_attributes(hid_t object, const Attributes& attributes) {
  for (const auto& [name, attribute] : attributes) {
    std::visit(
        [&]<class T>(const T& value) {
          using Stored = std::conditional_t<std::is_same_v<T, bool>, std::int8_t, T>;
          const std::vector<Stored> one(1, value);
          std::vector<const char*> texts;
          const TypedValues typed = typed_values(one, texts);
          const Handle stored(H5Acreate2(object, name.c_str(), typed.type, hdf5::dataspace({}),
                                         H5P_DEFAULT, H5P_DEFAULT));
          check(H5Awrite(stored, typed.type, typed.data));
        },
        attribute);
  }
}

std::string sibling_path(const std::string& path, const std::string& name) {
  return path.substr(0, path.rfind('/') + 1) + name;
}

/// Writes all but the fields' values, on one rank: MPI-IO takes neither strings nor scales.
class Describer {
 public:
  explicit Describer(hid_t file) : file_(file) {}

  void add_group(const std::string& path, const Attributes& attributes) const {
    if (path != "/" && !exists(path)) {
      const Handle links(H5Pcreate(H5P_LINK_CREATE));
      check(H5Pset_create_intermediate_group(links, 1));
      Handle(H5Gcreate2(file_, path.c_str(), links, H5P_DEFAULT, H5P_DEFAULT)).close();
    }
    write_attributes(open(path), attributes);
  }

  void add_dataset(const std::string& path, const Dataset& dataset) {
    std::visit(
        [&](const auto& values) {
          if (std::ssize(values) != cell_count(dataset.shape) ||
              dataset.axes.size() != dataset.shape.size()) {
            throw std::logic_error(path + ": the values, shape and axes disagree");
          }
          std::vector<const char*> texts;
          const TypedValues typed = typed_values(values, texts);
          Handle stored = hdf5::create_dataset(file_, path, typed.type, dataset.shape);
          if (!values.empty()) {
            check(H5Dwrite(stored, typed.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, typed.data));
          }
          write_attributes(stored, dataset.attributes);
          stored.close();
        },
        dataset.values);
    note_axes(path, dataset.axes, dataset.shape, true);
  }

  void add_fields(const std::string& path, const FieldSet& fields) {
    const Geometry& geometry = fields.dictionary.geometry();
    std::vector<std::string> auxiliary;
    for (const GridCoordinate& coordinate : geometry.grid_coordinates) {
      if (coordinate.dimensions != std::vector{coordinate.name}) {
        auxiliary.push_back(coordinate.name);
      }
      const std::string beside = sibling_path(path, coordinate.name);
      if (!exists(beside)) add_dataset(beside, coordinate_dataset(geometry, coordinate));
    }
    Attributes attributes = fields.attributes;
    attributes.emplace("_FillValue", std::numeric_limits<double>::quiet_NaN());
    if (!auxiliary.empty()) {
      attributes.emplace("coordinates", fmt::to_string(fmt::join(auxiliary, " ")));
    }
    write_attributes(open(path), attributes);
    note_axes(path, geometry.dimension_names, geometry.shape, false, fields.axis.empty() ? 0 : 1);
    if (!fields.axis.empty()) note_axes(path, {fields.axis}, {fields.count}, true);
  }

  /// Gives every axis a scale in its dataset's group. Call it last.
  void attach_scales() const {
    for (const auto& [key, axis] : axes_) {
      const std::string path = scale_path(key.first, axis);
      const Handle scale = open_scale(path, key.second, axis.counted);
      for (const auto& [user, position] : axis.users) {
        if (user != path) check(H5DSattach_scale(open(user), scale, position));
      }
    }
  }

 private:
  struct Axis {
    /// False for the axes of a dictionary, which may be too long to count out.
    bool counted = true;
    std::vector<std::pair<std::string, unsigned>> users;
  };

  [[nodiscard]] bool exists(const std::string& path) const {
    return H5Lexists(file_, path.c_str(), H5P_DEFAULT) > 0;
  }
  [[nodiscard]] Handle open(const std::string& path) const {
    return Handle(H5Oopen(file_, path.c_str(), H5P_DEFAULT));
  }

  static Dataset coordinate_dataset(const Geometry& geometry, const GridCoordinate& coordinate) {
    Dataset dataset{coordinate.dimensions, {}, coordinate.values, {}};
    const auto& names = geometry.dimension_names;
    for (const std::string& name : coordinate.dimensions) {
      dataset.shape.push_back(geometry.shape.at(std::ranges::find(names, name) - names.begin()));
    }
    dataset.attributes.insert(coordinate.attributes.begin(), coordinate.attributes.end());
    return dataset;
  }

  void note_axes(const std::string& path, const std::vector<std::string>& names,
                 const std::vector<Index>& shape, bool counted, unsigned first = 0) {
    for (unsigned i = 0; i < shape.size(); ++i) {
      Axis& axis = axes_[{sibling_path(path, names.at(i)), shape[i]}];
      axis.counted = axis.counted && counted;
      axis.users.emplace_back(path, first + i);
    }
  }

  /// netCDF lets a name stand for one axis, and for no other array. Users name axes and variables
  /// too, so a clash must not cost them the results.
  [[nodiscard]] std::string scale_path(std::string path, const Axis& axis) const {
    const bool labels_itself = std::ranges::count(axis.users, std::pair(path, 0U)) == 1 &&
                               H5Sget_simple_extent_ndims(Handle(H5Dget_space(open(path)))) == 1;
    while (!labels_itself && exists(path)) path += "_index";
    return path;
  }

  [[nodiscard]] Handle open_scale(const std::string& path, Index length, bool counted) const {
    std::string label = path.substr(path.rfind('/') + 1);
    if (!exists(path)) {
      const Handle made = hdf5::create_dataset(file_, path, H5T_NATIVE_INT64, std::array{length});
      if (counted) {
        std::vector<Index> counts(length);
        std::iota(counts.begin(), counts.end(), 0);
        check(H5Dwrite(made, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, counts.data()));
      } else {
        label = fmt::format("{}{:10}", hdf5::bare_dimension, length);
      }
    }
    Handle scale = open(path);
    check(H5DSset_scale(scale, label.c_str()));
    return scale;
  }

  hid_t file_;
  /// By path and length.
  std::map<std::pair<std::string, Index>, Axis> axes_;
};

void describe_results(hid_t file, const Results& results, double field_seconds) {
  Describer describer(file);
  auto groups = results.groups;
  groups["/"].emplace("format_version", format_version);
  if (const auto total = find_attribute<double>(results, "/timing", "total")) {
    groups["/timing"]["total"] = *total + field_seconds;
  }
  for (const auto& [path, attributes] : groups) describer.add_group(path, attributes);
  for (const auto& [path, dataset] : results.datasets) describer.add_dataset(path, dataset);
  for (const auto& [path, fields] : results.fields) describer.add_fields(path, fields);
  describer.attach_scales();
}

/// A little more than the file will take.
Index results_bytes(const Results& results) {
  constexpr Index per_object = 2048;
  constexpr Index per_text = 64;
  Index bytes = 8 * per_object;
  const auto add_object = [&](const Attributes& attributes) {
    bytes += per_object;
    for (const auto& entry : attributes) {
      const auto* text = std::get_if<std::string>(&entry.second);
      bytes += (2 * per_text) + (text != nullptr ? std::ssize(*text) : 0);
    }
  };
  for (const auto& group : results.groups) add_object(group.second);
  for (const auto& [path, dataset] : results.datasets) {
    add_object(dataset.attributes);
    bytes += 8 * std::reduce(dataset.shape.begin(), dataset.shape.end(), cell_count(dataset.shape));
    if (const auto* texts = std::get_if<std::vector<std::string>>(&dataset.values)) {
      for (const std::string& text : *texts) bytes += per_text + std::ssize(text);
    }
  }
  for (const auto& [path, fields] : results.fields) {
    add_object(fields.attributes);
    bytes += 8 * (cell_count(field_shape(fields)) + fields.count);
    for (const GridCoordinate& coordinate : fields.dictionary.geometry().grid_coordinates) {
      bytes += per_object + (8 * std::ssize(coordinate.values));
    }
  }
  return bytes;
}

class ResultsWriter {
 public:
  ResultsWriter(Comm comm, const std::filesystem::path& path, const Results& results)
      : comm_(comm), name_(path.string()), results_(&results), bytes_(results_bytes(results)) {
    // HDF5 cannot close a file after a failed write, so a full disk must show before it starts.
    on_root([&] {
      staged_ = std::make_unique<StagedFile>(path);
      staged_->reserve(bytes_);
      staged_path_ = staged_->path().string();
    });
    comm_.broadcast(staged_path_);
  }

  void write_fields() {
    const double start = MPI_Wtime();
    std::unique_ptr<Handle> file;
    together([&] { file = std::make_unique<Handle>(create(comm_)); });
    on_root([&] { staged_->reserve(bytes_); });
    for (const auto& [path, fields] : results_->fields) {
      const Range cells = owned_cells(fields.dictionary);
      together([&] {
        Handle dataset = hdf5::create_dataset(*file, path, H5T_NATIVE_DOUBLE, field_shape(fields));
        const File own(staged_path_, O_WRONLY);
        // The disk works while the next values are computed, and the page cache stays small.
        write_field_cells(dataset, fields, cells,
                          [&] { posix_fadvise(own.descriptor(), 0, 0, POSIX_FADV_DONTNEED); });
        own.sync();
        dataset.close();
      });
    }
    together([&] { file->close(); });
    field_seconds_ = MPI_Wtime() - start;
  }

  void finish() {
    on_root([&] {
      Handle file = results_->fields.empty()
                        ? create({})
                        : Handle(H5Fopen(staged_path_.c_str(), H5F_ACC_RDWR, hdf5::file_access()));
      describe_results(file, *results_, field_seconds_);
      file.close();
      staged_->commit();
    });
  }

 private:
  [[nodiscard]] Handle create(Comm comm) const {
    return Handle(
        H5Fcreate(staged_path_.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, hdf5::file_access(comm)));
  }
  void together(const std::function<void()>& work) const {
    comm_.agree([&] {
      try {
        work();
      } catch (const hdf5::Error& error) {
        throw InputError("{}: cannot write: {}", name_, error.what());
      }
    });
  }
  void on_root(const std::function<void()>& work) const {
    together([&] {
      if (comm_.is_root()) work();
    });
  }

  hdf5::Quiet quiet_;
  Comm comm_;
  std::string name_;
  const Results* results_;
  Index bytes_;
  /// Fields are computed as they are written, so this belongs to the run's total time.
  double field_seconds_ = 0;
  std::unique_ptr<StagedFile> staged_;
  std::string staged_path_;
};

}  // namespace

void Results::put(const std::string& path, const std::string& row_axis, const std::string& col_axis,
                  const Matrix& matrix) {
  const Matrix by_rows = matrix.transposed();
  datasets[path] = {{row_axis, col_axis},
                    {matrix.rows(), matrix.cols()},
                    std::vector(by_rows.values().begin(), by_rows.values().end()),
                    {}};
}

void write_results(Comm comm, const std::filesystem::path& path, const Results& results) {
  const LogEvent event("SondeWrite");
  ResultsWriter writer(comm, path, results);
  if (!results.fields.empty()) writer.write_fields();
  writer.finish();
}

}  // namespace sonde
