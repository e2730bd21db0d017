#include <algorithm>
#include <sonde/linalg/dense.hpp>
#include <sonde/select/christoffel.hpp>
#include <sonde/select/sampled_dictionary.hpp>

namespace sonde {
namespace {

/// The point a share `t` of the way through a node's cell, which reaches halfway to its neighbours.
double within_cell(const std::vector<double>& nodes, Index node, double t) {
  const double low = (nodes[std::max<Index>(node - 1, 0)] + nodes[node]) / 2;
  const double high = (nodes[std::min(node + 1, std::ssize(nodes) - 1)] + nodes[node]) / 2;
  return low + (t * (high - low));
}

/// Numbered draws from the Christoffel density on a small dictionary. Unlike Density, it keeps
/// every candidate's running chance, so that a draw takes a few steps.
class ChristoffelDraws {
 public:
  ChristoffelDraws(const Problem& source, Random random)
      : random_(random), grid_(source.dictionary.geometry().grid_coordinates) {
    const Dictionary& nodes = source.dictionary;
    if (grid_.empty()) cloud_ = nodes.matrix(Block::coordinates);
    const auto christoffel =
        christoffel_function(nodes, source.subspace, orthonormalising_map(nodes, *source.subspace));
    std::array<double, tile_rows> weights;
    double total = 0;
    for (Index t = 0; t < nodes.tiles(); ++t) {
      sampling_weights(nodes.tile(t), weights.data());
      for (Index i = 0; i < nodes.tile(t).rows(); ++i) {
        values_.push_back(christoffel->tile(t)[i]);
        if (weights[i] > 0) total += weights[i] * values_.back();
        running_.push_back(total);
      }
    }
    scale(running_, 1 / total);
    running_.back() = 1;
    const auto size = static_cast<double>(nodes.rows());
    for (Index row = 0; std::ssize(starts_) <= nodes.rows(); ++row) {
      starts_.resize(std::max(starts_.size(), static_cast<std::size_t>(running_[row] * size) + 1),
                     row);
    }
  }

  void fill_coordinates(Index first, double* out) const {
    for (Index i = 0; i < tile_rows; ++i) {
      Index node = node_of(first + i);
      for (Index a = 0; a < cloud_.cols(); ++a) column(out, a)[i] = cloud_(node, a);
      for (Index a = std::ssize(grid_) - 1; a >= 0; --a) {
        const std::vector<double>& nodes = grid_[a].values;
        column(out, a)[i] =
            within_cell(nodes, node % std::ssize(nodes), random_.stream(a).uniform(first + i));
        node /= std::ssize(nodes);
      }
    }
  }

  void fill_weights(Index first, double* out) const {
    for (Index i = 0; i < tile_rows; ++i) out[i] = 1 / values_[node_of(first + i)];
  }

 private:
  [[nodiscard]] Index node_of(Index draw) const {
    const double level = random_.uniform(draw);
    Index node = starts_[static_cast<Index>(level * static_cast<double>(running_.size()))];
    while (running_[node] < level) ++node;
    return node;
  }

  Random random_;
  decltype(Geometry::grid_coordinates) grid_;
  Matrix cloud_;  ///< The coordinates, where they form no grid.
  std::vector<double> values_;
  std::vector<double> running_;
  /// For each of as many equal runs of levels as there are nodes, the first node that it reaches.
  std::vector<Index> starts_;
};

}  // namespace

Dictionary christoffel_dictionary(Comm comm, const Problem& source, Index size, Random random) {
  const auto draws = std::make_shared<const ChristoffelDraws>(source, random);
  const Range mine = comm.share(size);
  Candidates local(mine);
  local.attach(Block::coordinates,
               computed_block(source.dictionary.axes(), [draws, mine](Index tile, double* out) {
                 draws->fill_coordinates(mine.begin + (tile * tile_rows), out);
               }));
  local.attach(Block::weight, computed_block(1, [draws, mine](Index tile, double* out) {
                 draws->fill_weights(mine.begin + (tile * tile_rows), out);
               }));
  return {comm, std::move(local), {.axis_names = source.dictionary.geometry().axis_names}};
}

Dictionary sivs_dictionary(Comm comm, const Problem& source, const Request& request) {
  const Selection drawn = Sampler(source, request, {}).draw(request.random);
  if (!drawn.shortfall.empty()) {
    throw InputError("dictionary.size: sivs found only {} points: {}", drawn.points.rows(),
                     drawn.shortfall);
  }
  Dictionary dictionary = distribute(comm, drawn.points.matrix(Block::coordinates),
                                     {.axis_names = source.dictionary.geometry().axis_names});
  const auto christoffel = christoffel_function(
      drawn.points, source.subspace, orthonormalising_map(source.dictionary, *source.subspace));
  Matrix weights(dictionary.rows(), 1);
  for (Index row = 0; row < dictionary.rows(); ++row) {
    const Index draw = dictionary.index(row);
    weights(row, 0) = 1 / christoffel->tile(draw / tile_rows)[draw % tile_rows];
  }
  dictionary.attach(Block::weight, weights);
  return dictionary;
}

}  // namespace sonde
