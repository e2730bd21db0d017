#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/certificate/l2/system.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>

namespace sonde::l2 {
namespace {

/// Adds `block`, and `sides` beside it, below the triangle.
void absorb_rows(Triangularised& into, Matrix& block, Matrix& sides) {
  const auto rows = static_cast<int>(block.rows());
  const auto cols = static_cast<int>(block.cols());
  const int panel = std::min(cols, 32);
  Matrix reflectors(panel, cols);
  int status = LAPACKE_dtpqrt(LAPACK_COL_MAJOR, rows, cols, 0, panel, into.upper.data(), cols,
                              block.data(), rows, reflectors.data(), panel);
  if (status == 0 && !sides.empty()) {
    status = LAPACKE_dtpmqrt(LAPACK_COL_MAJOR, 'L', 'T', rows, static_cast<int>(sides.cols()), cols,
                             0, panel, block.data(), rows, reflectors.data(), panel,
                             into.reduced.data(), cols, sides.data(), rows);
  }
  if (status != 0) throw SolverError("the QR factorisation failed with status {}", status);
}

void merge_triangles(Comm comm, Triangularised& mine) {
  for (int step = 1; step < comm.size(); step *= 2) {
    const bool sends = comm.rank() % (2 * step) == step;
    const bool receives = comm.rank() % (2 * step) == 0 && comm.rank() + step < comm.size();
    if (!sends && !receives) continue;
    Triangularised other = mine;
    for (Matrix* part : {&other.upper, &other.reduced}) {
      const auto count = static_cast<int>(part->values().size());
      check_mpi(
          sends ? MPI_Send(part->data(), count, MPI_DOUBLE, comm.rank() - step, 0, comm.handle())
                : MPI_Recv(part->data(), count, MPI_DOUBLE, comm.rank() + step, 0, comm.handle(),
                           MPI_STATUS_IGNORE));
    }
    if (receives) absorb_rows(mine, other.upper, other.reduced);
  }
  for (Matrix* part : {&mine.upper, &mine.reduced}) {
    comm.broadcast_bytes(std::as_writable_bytes(part->values()), 0);
  }
}

/// Makes these columns of `block` the rows of a tile.
void transpose_band(const Matrix& block, Range columns, double* tile) {
  constexpr Index line = 8;
  for (Index first = 0; first < block.rows(); first += line) {
    const Index last = std::min(block.rows(), first + line);
    for (Index j = columns.begin; j < columns.end; ++j) {
      for (Index i = first; i < last; ++i) column(tile, i)[j - columns.begin] = block(i, j);
    }
  }
}

class DesignRows {
 public:
  DesignRows(const Model& model, Design design)
      : model_(&model), design_(std::move(design)), values_(model.dimension()) {
    for (Index i = 0; i < design_.size(); ++i) {
      offsets_.push_back(offsets_.back() +
                         std::ssize(model.measurements[design_.kinds[i]].readings));
      roots_.push_back(std::sqrt(design_.weights[i] / static_cast<double>(design_.size())));
    }
  }
  [[nodiscard]] const std::vector<Index>& offsets() const { return offsets_; }

  [[nodiscard]] Matrix block(Range points) const {
    Matrix rows(offsets_[points.end] - offsets_[points.begin], values_.width());
    for (Index t = points.begin / tile_rows; t < tiles_for(points.end); ++t) {
      const Range own{std::max(points.begin, t * tile_rows),
                      std::min(points.end, (t + 1) * tile_rows)};
      for (Index kind = 0; kind < std::ssize(model_->measurements); ++kind) {
        const std::vector<Index>& readings = model_->measurements[kind].readings;
        for (Index a = 0; a < std::ssize(readings); ++a) {
          model_->measured->evaluate(design_.points.tile(t), readings[a], values_.data());
          place(own, kind, a - offsets_[points.begin], rows);
        }
      }
    }
    return rows;
  }

 private:
  /// Copies the values of the points of one kind, each to its first row plus `shift`.
  void place(Range points, Index kind, Index shift, Matrix& rows) const {
    const bool consecutive = model_->reading_names.size() == 1;
    for (Index j = 0; j < rows.cols(); ++j) {
      const double* from = values_[j] + (points.begin % tile_rows);
      if (consecutive) {
        std::transform(from, from + points.size(), &roots_[points.begin],
                       &rows(points.begin + shift, j), std::multiplies());
        continue;
      }
      for (Index i = points.begin; i < points.end; ++i) {
        if (design_.kinds[i] == kind)
          rows(offsets_[i] + shift, j) = roots_[i] * from[i - points.begin];
      }
    }
  }

  const Model* model_;
  Design design_;
  std::vector<Index> offsets_{0};
  std::vector<double> roots_;
  TileBuffer values_;
};

}  // namespace

Design Design::subset(std::span<const Index> rows) const {
  Design chosen{points.subset(rows)};
  for (const Index row : rows) {
    chosen.kinds.push_back(kinds[row]);
    chosen.weights.push_back(weights[row]);
  }
  return chosen;
}

Design Design::first(Index count) const {
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return subset(rows);
}

Design join(const Design& first, const Design& second) {
  if (first.size() == 0) return second;
  Design joined{sonde::join(first.points, second.points), first.kinds, first.weights};
  std::ranges::copy(second.kinds, std::back_inserter(joined.kinds));
  std::ranges::copy(second.weights, std::back_inserter(joined.weights));
  return joined;
}

void System::for_each_block(const std::function<void(Range, Matrix&)>& use) const {
  // Enough rows for BLAS to run at full speed, and few enough to stay in the cache.
  const Index tiles = std::max<Index>(1, 4 * points() / std::max<Index>(rows(), 1));
  const Range mine = comm.share(tiles_for(points()));
  for (Index t = mine.begin; t < mine.end; t += tiles) {
    const Range range{t * tile_rows, std::min(std::min(t + tiles, mine.end) * tile_rows, points())};
    Matrix values = block(range);
    use(range, values);
  }
}

System system_of(const Model& model, const Design& design) {
  auto rows = std::make_shared<const DesignRows>(model, design);
  return {model.comm,
          model.dimension(),
          rows->offsets(),
          [rows](Range points) { return rows->block(points); },
          model.measured->rounding(),
          model.measured->defect()};
}

System restricted(System system, Matrix span) {
  system.cols = span.cols();
  system.block = [whole = std::move(system.block), span = std::move(span)](Range points) {
    return product(whole(points), span);
  };
  return system;
}

System without_rows(System system, std::vector<Index> rows) {
  system.block = [whole = std::move(system.block), offsets = system.offsets,
                  rows = std::move(rows)](Range points) {
    Matrix block = whole(points);
    const Index first = offsets[points.begin];
    for (auto row = std::ranges::lower_bound(rows, first);
         row != rows.end() && *row < first + block.rows(); ++row) {
      for (Index j = 0; j < block.cols(); ++j) block(*row - first, j) = 0;
    }
    return block;
  };
  return system;
}

Matrix gramian_of(const System& system) {
  const LogEvent event("l2 Gramian");
  const Index d = system.cols;
  Matrix gramian(d, d);
  TileBuffer band;
  const TileBuffer products(d);
  // Tile products use the widest vectors, where BLAS may not know the processor.
  system.for_each_block([&](Range /*points*/, const Matrix& block) {
    band.reserve(block.rows());
    for (Index first = 0; first < d; first += tile_rows) {
      const Index count = std::min(tile_rows, d - first);
      transpose_band(block, {first, first + count}, band.data());
      multiply({band.data(), block.rows()}, {block.col(first).data(), block.rows(), d - first},
               products.data());
      for (Index j = first; j < d; ++j) {
        double* sums = &gramian(first, j);
        std::transform(sums, sums + count, products[j - first], sums, std::plus());
      }
    }
  });
  system.comm.reduce(gramian.values(), MPI_SUM);
  for (Index j = 0; j < d; ++j) {
    for (Index i = 0; i < j; ++i) gramian(j, i) = gramian(i, j);
  }
  return gramian;
}

Triangularised triangularise(const System& system, const Matrix& sides) {
  const LogEvent event("l2 QR");
  Triangularised result{Matrix(system.cols, system.cols), Matrix(system.cols, sides.cols())};
  system.comm.agree([&] {
    system.for_each_block([&](Range points, Matrix& block) {
      Matrix own = sides.block(system.offsets[points.begin], 0, block.rows(), sides.cols());
      absorb_rows(result, block, own);
    });
  });
  merge_triangles(system.comm, result);
  return result;
}

}  // namespace sonde::l2
