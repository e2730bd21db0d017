#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/parallel/limits.hpp>
#include <sonde/select/l2/sampler.hpp>

#include "io/cells.hpp"
#include "io/dictionary_file.hpp"
#include "io/l2/model.hpp"
#include "io/problem.hpp"

namespace sonde::l2 {
namespace {

const JobKeys candidate_keys{"dictionary.generate", "dictionary.size", "dictionary.axes",
                             "subspace.variable"};

std::vector<double> quantiles_of(const Axis& axis, std::vector<double> levels) {
  // An unbounded law has no quantile at an end.
  if (const Interval t = axis.measure.support(); !std::isfinite(t.high - t.low)) {
    for (double& level : levels) level = std::clamp(level, 1e-9, 1 - 1e-9);
  }
  return InducedLaws(axis, 0).quantiles(std::vector<int>(levels.size()), levels);
}

/// Maps points of the unit cube through each axis's quantiles.
Dictionary through_quantiles(Dictionary cube, const Model& model) {
  auto points = stored_block(model.comm, cube.rows(), *cube.source(Block::coordinates));
  for (Index k = 0; k < cube.axes(); ++k) {
    std::vector<double> x(cube.rows());
    for (Index i = 0; i < cube.rows(); ++i) x[i] = points->at(i, k);
    x = quantiles_of(model.axes[k], std::move(x));
    for (Index i = 0; i < tiles_for(cube.rows()) * tile_rows; ++i) {
      points->at(i, k) = x[std::min(i, cube.rows() - 1)];
    }
  }
  cube.attach(Block::coordinates, points);
  return cube;
}

Dictionary tensor_candidates(Settings& job, const Model& model, Index size, bool gauss) {
  const auto axes = static_cast<double>(model.axes.size());
  const Index nodes = std::max<Index>(2, std::llround(std::pow(size, 1 / axes)));
  if (std::pow(nodes, axes) > 64 * static_cast<double>(size)) {
    job.fail("dictionary.size",
             "a grid on {} axes has at least {:g} points; generate christoffel or sobol points",
             axes, std::pow(2, axes));
  }
  std::vector<AxisRule> rules;
  for (const Axis& axis : model.axes) {
    const Interval support = axis.measure.support();
    const double inset =
        std::isfinite(support.high - support.low) ? 0 : 0.5 / static_cast<double>(nodes);
    rules.push_back(
        gauss ? axis.rule(std::min(nodes, axis.measure.max_degree() + 1))
              : AxisRule{quantiles_of(axis, equispaced({inset, 1 - inset}, nodes).nodes)});
  }
  return grid_dictionary(model.comm, std::move(rules));
}

/// The axes of a grid lend their names to its dimensions too.
void rename_axes(Geometry& geometry, const std::vector<std::string>& names) {
  geometry.axis_names = names;
  for (std::size_t k = 0; k < geometry.grid_coordinates.size(); ++k) {
    geometry.dimension_names[k] = geometry.grid_coordinates[k].name = names[k];
    geometry.grid_coordinates[k].dimensions = {names[k]};
  }
}

Dictionary christoffel_candidates(const Model& model, Index size, Random random) {
  Model alone = model;
  alone.comm = Comm();
  const Range mine = model.comm.share(size);
  const Design drawn = christoffel_sampler(alone, 0)->draw(random, mine);
  Candidates local(mine);
  local.attach(Block::coordinates, drawn.points.source(Block::coordinates));
  Matrix weights(mine.size(), 1);
  std::ranges::copy(drawn.weights, weights.data());
  local.attach(Block::weight, weights);
  return {model.comm, std::move(local)};
}

Dictionary where_true(Settings& job, const Dictionary& all) {
  const auto condition = formula_block(job, "dictionary.where", all);
  std::vector<Index> rows;
  for (Index t = 0; t < all.tiles(); ++t) {
    const double* holds = condition->tile(t);
    for (Index i = 0; i < all.tile(t).rows(); ++i) {
      if (std::abs(holds[i]) > 0) rows.push_back((t * tile_rows) + i);
    }
  }
  if (all.comm().sum(std::ssize(rows)) == 0) job.fail("dictionary.where", "holds at no candidate");
  return {all.comm(), all.subset(rows), all.geometry()};
}

/// Cells whose coordinates are their positions in an array.
Dictionary array_positions(Comm comm, const std::vector<Index>& shape, const std::string& origin) {
  std::vector<AxisRule> rules;
  for (const Index count : shape) {
    rules.push_back({std::vector<double>(count)});
    std::iota(rules.back().nodes.begin(), rules.back().nodes.end(), 0);
  }
  Geometry geometry{.axis_names = {"row", "column"}, .shape = shape, .origin = origin};
  geometry.axis_names.resize(shape.size());
  geometry.dimension_names = geometry.axis_names;
  return {comm, grid_dictionary(comm, std::move(rules)), std::move(geometry)};
}

CellValues vectors_by_cell(const std::shared_ptr<const Array>& array, Index cells,
                           bool cell_major) {
  const Index count = array->size() / cells;
  const auto read = [=](Range range, std::span<double> out) {
    if (cell_major) {
      array->read({range.begin * count, range.end * count}, out);
      return;
    }
    std::vector<double> slab(range.size());
    for (Index j = 0; j < count; ++j) {
      array->read({(j * cells) + range.begin, (j * cells) + range.end}, slab);
      for (Index i = 0; i < range.size(); ++i) out[(i * count) + j] = slab[i];
    }
  };
  return {count, read, [=](Index cell, Index j) {
            return array->place(cell_major ? (cell * count) + j : (j * cells) + cell);
          }};
}

}  // namespace

Dictionary generate_candidates(Settings& job, const Model& model) {
  const std::string kind =
      job.choice("dictionary.generate", {"uniform", "sobol", "grid", "quadrature", "christoffel"},
                 "christoffel");
  const Index axes = std::ssize(model.axes);
  const Index size = job.integer("dictionary.size", 2, limits::candidates,
                                 std::max<Index>(10'000, 100 * model.dimension()));
  require_memory(
      job.origin() + ": dictionary.size",
      16.0 * static_cast<double>(axes + 3) * static_cast<double>(size) / model.comm.size(),
      read_memory(model.comm, job));
  const Random random = read_seed(job).stream(0x6c32);
  const Box cube(axes, {0, 1});
  Dictionary all;
  if (kind == "christoffel") {
    all = christoffel_candidates(model, size, random);
  } else if (kind == "grid" || kind == "quadrature") {
    all = tensor_candidates(job, model, size, kind == "quadrature");
  } else {
    all = through_quantiles(kind == "sobol" ? sobol_dictionary(model.comm, cube, size)
                                            : uniform_dictionary(model.comm, cube, size, random),
                            model);
  }
  Geometry geometry = all.geometry();
  rename_axes(geometry, geometry_of(model).axis_names);
  geometry.origin = job.origin() + ": dictionary";
  all = Dictionary(model.comm, all, std::move(geometry));
  return job.has("dictionary.where") ? where_true(job, all) : all;
}

Dictionary read_tabulated(Comm comm, Settings& job, std::optional<Dictionary> cells) {
  const std::string path = job.text("subspace.file");
  const std::string variable = job.has("subspace.variable") ? job.text("subspace.variable") : "";
  std::shared_ptr<const Array> array;
  comm.agree([&] { array = open_arrays(path)->open(variable); });
  const std::vector<Index> shape = array->shape();
  if (shape.size() < 2 || array->size() == 0 || (!cells && shape.size() > 3)) {
    throw InputError("{}: expected a matrix, or a stack of images", array->origin());
  }
  if (!cells) {
    cells = array_positions(
        comm,
        shape.size() == 2 ? std::vector{std::ranges::max(shape)} : std::vector{shape[1], shape[2]},
        array->origin());
  }
  const std::vector<Index>& grid = cells->geometry().shape;
  const Index count = std::accumulate(grid.begin(), grid.end(), Index{1}, std::multiplies());
  const bool cell_major = array->size() == count * shape.back() &&
                          (shape.size() == 2 || array->size() != count * shape.front());
  if (!cell_major && array->size() != count * shape.front()) {
    throw InputError(
        "{}: expected one value for each of {} cells in each vector, found {} values in all",
        array->origin(), count, array->size());
  }
  const CellValues vectors = vectors_by_cell(array, count, cell_major);
  if (vectors.width > limits::dimension) {
    throw InputError("{}: {} vectors are past the limit of {}", array->origin(), vectors.width,
                     limits::dimension);
  }
  const auto refuse_gaps = [&](const Tile& tile, const double* values) {
    for (Index i = 0; i < vectors.width * tile_rows; ++i) {
      if (!std::isnan(values[i]) || i % tile_rows >= tile.rows()) continue;
      throw InputError("{}: the value is missing",
                       vectors.place(tile.index(i % tile_rows), i / tile_rows));
    }
  };
  cells->attach(Block::basis, checked_block(comm, *cells, cell_block(vectors, *cells),
                                            read_memory(comm, job) / 2, refuse_gaps));
  return *cells;
}

}  // namespace sonde::l2
