#include <algorithm>
#include <cmath>
#include <set>
#include <sonde/parallel/limits.hpp>

#include "io/array.hpp"
#include "io/l2/model.hpp"
#include "io/problem.hpp"

namespace sonde::l2 {
namespace {

const JobKeys index_keys{"subspace.degree",     "subspace.dimension", "subspace.index_set",
                         "subspace.anisotropy", "subspace.indices",   "subspace.growth"};
const JobKeys index_file_keys({"subspace.file", "subspace.grow"}, JobKeys::Kind::input_file);

void require_room(Comm comm, Settings& job, const std::string& key, SetSize size) {
  // The Gramian, and the copies that its eigenvalues need.
  const double bytes = 5 * 8 * size.count * size.count;
  const double memory = read_memory(comm, job);
  if (size.count <= limits::dimension && bytes <= memory) return;
  job.fail(key,
           "the index set has {}{:.15g} functions, which need {} a rank; the limits are {} "
           "functions and {}. A hyperbolic cross or an anisotropy gives fewer",
           size.exact ? "" : "over ", size.count, format_bytes(bytes), limits::dimension,
           format_bytes(memory));
}

std::vector<MultiIndex> checked_indices(Settings& job, const std::string& key,
                                        std::span<const double> entries, Index axes) {
  std::vector<MultiIndex> indices;
  std::set<MultiIndex> seen;
  for (Index row = 0; row < std::ssize(entries) / axes; ++row) {
    MultiIndex& index = indices.emplace_back();
    for (const double entry : entries.subspan(row * axes, axes)) {
      if (!(entry >= 0 && entry <= limits::dimension) || entry != std::floor(entry)) {
        job.fail(key, "multi-index {}: expected whole numbers from 0 to {}, found {}", row + 1,
                 limits::dimension, entry);
      }
      index.push_back(static_cast<int>(entry));
    }
    if (!seen.insert(index).second) job.fail(key, "multi-index {} repeats an earlier one", row + 1);
  }
  if (indices.empty()) job.fail(key, "holds no multi-index");
  return indices;
}

std::vector<double> entries_in_job(Settings& job, Index axes) {
  const auto* rows = job.value("subspace.indices").as<Value::List>();
  if (rows == nullptr)
    job.fail("subspace.indices", "expected a list; a file goes in subspace.file");
  std::vector<double> entries;
  for (const Value& row : *rows) {
    const Value::List list =
        row.as<Value::List>() != nullptr ? *row.as<Value::List>() : Value::List{row};
    if (std::ssize(list) != axes) {
      job.fail("subspace.indices", "expected {} numbers, one an axis, found {}", axes,
               row.describe());
    }
    for (const Value& entry : list) entries.push_back(entry.number().value_or(NAN));
  }
  return entries;
}

std::vector<double> entries_in_file(Comm comm, Settings& job, Index axes) {
  const std::string path = job.text("subspace.file");
  const std::string variable = job.has("subspace.variable") ? job.text("subspace.variable") : "";
  std::vector<double> entries;
  comm.agree([&] {
    const auto array = open_arrays(path)->open(variable);
    const std::vector<Index> shape = array->shape();
    if (shape.empty() || array->size() != shape.front() * axes ||
        shape.front() > limits::dimension) {
      throw InputError("{}: expected at most {} rows, each a multi-index of {} numbers",
                       array->origin(), limits::dimension, axes);
    }
    entries = array->read_all();
  });
  return entries;
}

/// The root mean square, over the fields, of each coefficient relative to its field's spread.
std::vector<double> relative_amplitudes(const Results& fit, Index count) {
  const auto& coefficients =
      std::get<std::vector<double>>(fit.datasets.at("/fit/coefficients").values);
  const auto& variances = std::get<std::vector<double>>(fit.datasets.at("/fit/variance").values);
  std::vector<double> amplitudes(count);
  for (Index i = 0; i < std::ssize(coefficients); ++i) {
    const double variance = variances[i / count];
    double& amplitude = amplitudes[i % count];
    if (variance > 0) amplitude = std::hypot(amplitude, coefficients[i] / std::sqrt(variance));
  }
  return amplitudes;
}

void grow_into_job(Comm comm, Settings& job, Index axes) {
  const std::string path = job.text("subspace.grow");
  const Results fit = read_results(comm, path, [](const std::string& name) {
    return name == "/fit/coefficients" || name == "/fit/multi_index" || name == "/fit/variance";
  });
  if (fit.datasets.size() != 3 || fit.datasets.at("/fit/multi_index").shape.back() != axes) {
    job.fail("subspace.grow", "{} is not a least-squares fit on {} axes", path, axes);
  }
  const std::vector<MultiIndex> old = recorded_indices(fit.datasets.at("/fit/multi_index"));
  const double count =
      std::ceil(job.number("subspace.growth", 1e-6, 100, 0.5) * static_cast<double>(old.size()));
  require_room(comm, job, "subspace.growth", {count + static_cast<double>(old.size())});
  Value::List rows;
  for (const MultiIndex& index :
       grow(old, relative_amplitudes(fit, std::ssize(old)), std::llround(count))) {
    rows.emplace_back(Value::List(index.begin(), index.end()));
  }
  for (const char* key : {"grow", "growth", "degree", "dimension", "file"}) {
    job.erase(std::string("subspace.") + key);
  }
  job.set("subspace.indices", rows);
}

}  // namespace

IndexFamily read_family(Settings& job, Index axes, bool periodic) {
  const std::vector<std::string> shapes{"total-degree", "tensor", "hyperbolic-cross"};
  const std::string shape = job.choice("subspace.index_set", shapes, shapes.front());
  IndexFamily family{
      static_cast<IndexFamily::Shape>(std::ranges::find(shapes, shape) - shapes.begin()),
      std::vector(axes, 1.0), periodic};
  if (!job.has("subspace.anisotropy")) return family;
  family.anisotropy = job.numbers("subspace.anisotropy");
  if (std::ssize(family.anisotropy) != axes || std::ranges::min(family.anisotropy) < 1e-3 ||
      std::ranges::max(family.anisotropy) > 1e3) {
    job.fail("subspace.anisotropy", "expected {} numbers from 0.001 to 1000, one an axis", axes);
  }
  return family;
}

std::vector<MultiIndex> read_indices(Comm comm, Settings& job, const IndexFamily& family) {
  const Index axes = std::ssize(family.anisotropy);
  if (job.has("subspace.grow")) grow_into_job(comm, job, axes);
  std::string key;
  for (const char* other :
       {"subspace.degree", "subspace.dimension", "subspace.indices", "subspace.file"}) {
    if (job.has(other) && !key.empty()) job.fail(other, "give this or {}, not both", key);
    if (job.has(other)) key = other;
  }
  if (key == "subspace.indices" || key == "subspace.file") {
    const std::vector<double> entries =
        key == "subspace.file" ? entries_in_file(comm, job, axes) : entries_in_job(job, axes);
    std::vector<MultiIndex> indices = checked_indices(job, key, entries, axes);
    require_room(comm, job, key, {static_cast<double>(indices.size())});
    return indices;
  }
  if (key.empty()) key = "subspace.degree";
  const SetSize size = key == "subspace.degree"
                           ? set_size(family, job.number(key, 0, 1e6))
                           : SetSize{static_cast<double>(job.integer(key, 1, limits::candidates))};
  require_room(comm, job, key, size);
  return first_indices(family, std::llround(size.count));
}

Dataset index_dataset(const std::vector<MultiIndex>& indices) {
  std::vector<Index> entries;
  for (const MultiIndex& index : indices) entries.insert(entries.end(), index.begin(), index.end());
  return {{"mode", "axis"}, {std::ssize(indices), std::ssize(indices.front())}, std::move(entries)};
}

std::vector<MultiIndex> recorded_indices(const Dataset& dataset) {
  const auto& entries = std::get<std::vector<Index>>(dataset.values);
  std::vector<MultiIndex> indices;
  for (auto row = entries.begin(); row != entries.end(); row += dataset.shape.back()) {
    indices.emplace_back(row, row + dataset.shape.back());
  }
  return indices;
}

}  // namespace sonde::l2
