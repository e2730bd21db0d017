#include <hdf5_hl.h>

#include <algorithm>
#include <array>
#include <optional>
#include <sonde/parallel/error.hpp>

#include "io/file.hpp"
#include "io/hdf5.hpp"
#include "io/results.hpp"
#include "io/slabs.hpp"

namespace sonde {
namespace {

using hdf5::check;
using hdf5::Handle;
using StoredValues = decltype(Dataset::values);
/// Reads a whole dataset or attribute as the given type.
using ValueReader = std::function<herr_t(hid_t type, void* out)>;

std::vector<Index> extent_of(hid_t space) {
  std::vector<hsize_t> lengths(check(H5Sget_simple_extent_ndims(space)));
  check(H5Sget_simple_extent_dims(space, lengths.data(), nullptr));
  return {lengths.begin(), lengths.end()};
}

std::vector<std::string> stored_texts(hid_t type, Index count, const ValueReader& read) {
  std::vector<std::string> texts;
  if (check(H5Tis_variable_str(type)) != 0) {
    std::vector<char*> pointers(count);
    check(read(type, static_cast<void*>(pointers.data())));
    for (char* text : pointers) {
      texts.emplace_back(text != nullptr ? text : "");
      H5free_memory(text);
    }
    return texts;
  }
  const std::size_t width = H5Tget_size(type);
  std::string padded(count * width, '\0');
  check(read(type, padded.data()));
  for (Index i = 0; i < count; ++i) texts.emplace_back(padded.substr(i * width, width).c_str());
  return texts;
}

/// Nothing for a type that results do not use.
std::optional<StoredValues> stored_values(hid_t type, Index count, const ValueReader& read) {
  const auto numbers = [&](auto zero, hid_t native) -> StoredValues {
    std::vector values(count, zero);
    if (count > 0) check(read(native, values.data()));
    return values;
  };
  switch (H5Tget_class(type)) {
    case H5T_FLOAT:
      return numbers(0.0, H5T_NATIVE_DOUBLE);
    case H5T_INTEGER:
      return H5Tget_size(type) == 1 ? numbers(std::int8_t{0}, H5T_NATIVE_INT8)
                                    : numbers(Index{0}, H5T_NATIVE_INT64);
    case H5T_STRING:
      return count > 0 ? stored_texts(type, count, read) : std::vector<std::string>();
    default:
      return std::nullopt;
  }
}

template <class Info>
herr_t collect_name(hid_t /*owner*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

Attributes stored_attributes(hid_t object) {
  std::vector<std::string> names;
  check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names));
  Attributes attributes;
  for (const std::string& name : names) {
    const Handle stored(H5Aopen(object, name.c_str(), H5P_DEFAULT));
    if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(stored))) != 1) continue;
    const auto values = stored_values(Handle(H5Aget_type(stored)), 1, [&](hid_t type, void* out) {
      return H5Aread(stored, type, out);
    });
    if (!values) continue;
    std::visit(
        [&]<class T>(const std::vector<T>& one) {
          using Held = std::conditional_t<std::is_same_v<T, std::int8_t>, bool, T>;
          attributes[name] = static_cast<Held>(one.front());
        },
        *values);
  }
  return attributes;
}

std::string scale_name(hid_t dataset, unsigned axis) {
  std::array<char, 1024> path{};
  const auto keep = [](hid_t /*dataset*/, unsigned /*axis*/, hid_t scale, void* out) -> herr_t {
    H5Iget_name(scale, static_cast<char*>(out), sizeof(path));
    return 1;
  };
  if (H5DSis_scale(dataset) > 0) {
    keep(dataset, axis, dataset, path.data());
  } else if (H5DSget_num_scales(dataset, axis) > 0) {
    check(H5DSiterate_scales(dataset, axis, nullptr, keep, path.data()));
  }
  return std::filesystem::path(path.data()).filename().string();
}

void load_dataset(hid_t stored, const std::string& path, Results& results) {
  Dataset dataset;
  dataset.attributes = stored_attributes(stored);
  const auto label = dataset.attributes.extract("NAME");
  const auto* text = label ? std::get_if<std::string>(&label.mapped()) : nullptr;
  if (text != nullptr && text->starts_with(hdf5::bare_dimension)) return;
  dataset.attributes.erase("CLASS");
  dataset.shape = extent_of(Handle(H5Dget_space(stored)));
  for (unsigned i = 0; i < dataset.shape.size(); ++i) dataset.axes.push_back(scale_name(stored, i));
  auto values = stored_values(Handle(H5Dget_type(stored)), cell_count(dataset.shape),
                              [&](hid_t type, void* out) {
                                return H5Dread(stored, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out);
                              });
  if (!values) return;
  dataset.values = std::move(*values);
  results.datasets[path] = std::move(dataset);
}

void load_objects(hid_t file, const std::function<bool(const std::string&)>& wanted,
                  Results& results) {
  std::vector<std::string> names;
  check(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, collect_name, &names));
  for (const std::string& name : names) {
    const std::string path = "/" + name;
    const Handle object(H5Oopen(file, path.c_str(), H5P_DEFAULT));
    const H5I_type_t kind = H5Iget_type(object);
    if (kind == H5I_GROUP) results.groups[path] = stored_attributes(object);
    if (kind == H5I_DATASET && (!wanted || wanted(path))) load_dataset(object, path, results);
  }
}

void require_known_format(const std::string& name, const Attributes& root) {
  const auto entry = root.find("format_version");
  const Index* version = entry != root.end() ? std::get_if<Index>(&entry->second) : nullptr;
  if (version == nullptr) {
    throw InputError("{}: not a results file of sonde: it has no format_version", name);
  }
  if (*version != format_version) {
    throw InputError("{}: has format_version {}, and this release reads {}", name, *version,
                     format_version);
  }
}

}  // namespace

Results read_results(Comm comm, const std::filesystem::path& path,
                     const std::function<bool(const std::string&)>& wanted) {
  Results results;
  comm.agree([&] {
    if (File(path).head(4) != "\x89HDF") {
      throw InputError("{}: not a results file of sonde: it is not HDF5", path.string());
    }
    const hdf5::Quiet quiet;
    try {
      // As netCDF opens it: HDF5 refuses a file that is already open with other locks.
      const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
      results.groups["/"] = stored_attributes(file);
      require_known_format(path.string(), results.groups["/"]);
      load_objects(file, wanted, results);
    } catch (const hdf5::Error& error) {
      throw InputError("{}: cannot read: {}", path.string(), error.what());
    }
  });
  return results;
}

bool is_results_file(const std::filesystem::path& path) {
  const hdf5::Quiet quiet;
  const hid_t id = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  return id >= 0 && H5Aexists(Handle(id), "format_version") > 0;
}

}  // namespace sonde
