#include <algorithm>
#include <cfloat>
#include <sonde/parallel/petsc.hpp>
#include <sonde/subspace/problem.hpp>

namespace sonde {

namespace {

class TabulatedSubspace final : public Subspace {
 public:
  TabulatedSubspace(Index dimension, std::vector<double> variances, double defect)
      : dimension_(dimension), variances_(std::move(variances)), defect_(defect) {}

  [[nodiscard]] Index dimension() const override { return dimension_; }
  void evaluate(const Tile& tile, Index reading, double* out) const override {
    if (tile[Block::basis] == nullptr) {
      throw InputError("this subspace is known on the dictionary's own points only");
    }
    std::copy_n(column(tile[Block::basis], reading * dimension_), dimension_ * tile_rows, out);
  }
  [[nodiscard]] double defect() const override { return defect_ + rounding(); }
  [[nodiscard]] std::vector<double> variances() const override { return variances_; }

 private:
  Index dimension_;
  std::vector<double> variances_;
  double defect_;
};

}  // namespace

const double* Subspace::values(const Tile& tile, Index reading, double* scratch) const {
  if (const double* stored = tile[Block::basis]) return column(stored, reading * dimension());
  evaluate(tile, reading, scratch);
  return scratch;
}

double Subspace::rounding() const { return 4 * DBL_EPSILON * static_cast<double>(dimension() + 2); }

Matrix basis_matrix(const Subspace& subspace, const Candidates& points, Index readings) {
  Matrix basis(points.rows() * readings, subspace.dimension());
  const TileBuffer scratch(points.has(Block::basis) ? 0 : basis.cols());
  for (Index t = 0; t < points.tiles(); ++t) {
    const Tile tile = points.tile(t);
    for (Index reading = 0; reading < readings; ++reading) {
      const double* values = subspace.values(tile, reading, scratch.data());
      for (Index j = 0; j < basis.cols(); ++j) {
        double* out = &basis((tile.first_row() * readings) + reading, j);
        for (Index i = 0; i < tile.rows(); ++i) out[i * readings] = column(values, j)[i];
      }
    }
  }
  return basis;
}

void tabulate(const Subspace& subspace, Dictionary& dictionary, Index readings, Monitor& monitor) {
  if (dictionary.has(Block::basis)) return;
  const LogEvent event("SondeBasis");
  const Index dimension = subspace.dimension();
  auto table =
      std::make_shared<TileArray>(dictionary.comm(), dictionary.rows(), readings * dimension);
  for (Index t = 0; t < dictionary.tiles(); ++t) {
    for (Index reading = 0; reading < readings; ++reading) {
      subspace.evaluate(dictionary.tile(t), reading, column(table->tile(t), reading * dimension));
    }
    if (t % 256 != 255) continue;
    monitor.progress("basis", static_cast<double>(t + 1), static_cast<double>(dictionary.tiles()));
  }
  dictionary.attach(Block::basis, std::move(table));
}

std::shared_ptr<const Subspace> tabulated_subspace(Index dimension, std::vector<double> variances,
                                                   double defect) {
  return std::make_shared<TabulatedSubspace>(dimension, std::move(variances), defect);
}

Points Problem::points_at(const Matrix& coordinates) const {
  Dictionary points(MPI_COMM_SELF, sonde::points_at(coordinates));
  for (const auto& furnish : furnishers) furnish(points);
  if (dictionary.has(Block::basis)) tabulate(*subspace, points, space->readings());
  return static_cast<const Points&>(points);
}

}  // namespace sonde
