#include "select/batch.hpp"

#include <algorithm>
#include <sonde/linalg/dense.hpp>

namespace sonde {
namespace {

SONDE_VECTORISED void scale_and_store(double* __restrict values, double factor,
                                      double* __restrict copy) {
  for (Index i = 0; i < tile_rows; ++i) copy[i] = values[i] *= factor;
}

void multiply_basis(const Picks& picks, const Tile& tile, Index reading, const Matrix& map,
                    BatchScratch& scratch, double* out, Into into) {
  multiply({picks.subspace().values(tile, reading, scratch.values.data()), map.rows()}, map, out,
           into);
}

void multiply_kernel(const Picks& picks, const Tile& tile, Index reading, const Matrix& map,
                     BatchScratch& scratch, double* out) {
  constexpr Index band = 256;
  // The basis values follow in the same memory, which is then in cache.
  scratch.values.reserve(std::min(band, map.rows()));
  for (Index first = 0; first < map.rows(); first += band) {
    const Range part{first, std::min(first + band, map.rows())};
    picks.columns().fill(tile, reading, part, scratch.values.data());
    multiply({scratch.values.data(), part.size()}, {map.data() + first, map.rows(), map.cols()},
             out, first == 0 ? Into::replace : Into::add);
  }
}

}  // namespace

Batch::Batch(const Picks& picks, Range steps, NewtonValues* stored, BatchScratch& scratch)
    : picks_(&picks),
      steps_(steps),
      stored_(stored),
      scratch_(&scratch),
      on_basis_(picks.subspace().dimension(), steps.size()),
      within_(steps.size(), 2 * steps.size()) {
  scratch.values.reserve(on_basis_.rows());
  const Index size = steps.size();
  const auto own = std::span(picks.steps()).subspan(steps.begin, size);
  const bool coupled =
      !std::ranges::all_of(own, [](const Picks::Step& step) { return step.update.from_basis; });
  on_known_ = Matrix(stored != nullptr ? steps.begin : steps.end, coupled ? 2 * size : size);
  for (Index j = 0; j < size; ++j) {
    const Index step = steps.begin + j;
    std::ranges::copy(own[j].update.direction, on_basis_.col(j).begin());
    for (Index i = steps.begin; i < step; ++i) {
      within_(i - steps.begin, 2 * j) = -picks.cholesky()(step, i);
      within_(i - steps.begin, (2 * j) + 1) = -own[j].couplings[i];
    }
    const Index known = std::min(step, on_known_.rows());
    for (Index i = 0; coupled && i < known; ++i) on_known_(i, size + j) = -own[j].couplings[i];
    if (stored != nullptr) {
      for (Index i = 0; i < known; ++i) on_known_(i, j) = -picks.cholesky()(step, i);
      continue;
    }
    // v = L^-1 k turns coefficients of v into coefficients of k.
    on_known_(step, j) = own[j].inverse_pivot > 0 ? 1 : 0;
    solve_lower(picks.cholesky(), on_known_.col(j).first(step + 1), Op::transposed);
    if (coupled) solve_lower(picks.cholesky(), on_known_.col(size + j).first(step), Op::transposed);
  }
}

void Batch::evaluate(const Tile& tile, Index reading, Index upcoming, double* out) const {
  const Index size = steps_.size();
  if (stored_ == nullptr) {
    multiply_kernel(*picks_, tile, reading, on_known_, *scratch_, out);
    multiply_basis(*picks_, tile, reading, on_basis_, *scratch_, column(out, size),
                   on_known_.cols() > size ? Into::add : Into::replace);
    return;
  }
  multiply_basis(*picks_, tile, reading, on_basis_, *scratch_, column(out, size), Into::replace);
  picks_->columns().fill(tile, reading, steps_, out);
  stored_->view(tile.number(), reading, steps_.begin, scratch_->known);
  stored_->view(upcoming, reading, steps_.begin, scratch_->upcoming);
  multiply(scratch_->known, on_known_, out, Into::add, 1, scratch_->upcoming);
  for (Index j = 0; j < size; ++j) {
    const TileView earlier{out, j};
    if (j > 0) {
      multiply({&earlier, 1}, {within_.col(2 * j).data(), size, 2}, column(out, j), Into::add,
               size);
    }
    scale_and_store(column(out, j), picks_->steps()[steps_.begin + j].inverse_pivot,
                    stored_->column_of(tile.number(), reading, steps_.begin + j));
  }
}

ResidualMap::ResidualMap(const Picks& picks, Index steps, const Matrix& map,
                         const NewtonValues* stored, BatchScratch& scratch)
    : picks_(&picks),
      map_(&map),
      stored_(stored),
      scratch_(&scratch),
      on_known_(steps, map.cols()) {
  scratch.values.reserve(map.rows());
  add_product(on_known_, -1, picks.gains().block(0, 0, map.rows(), steps), map, Op::transposed);
  if (stored == nullptr) solve_lower(picks.cholesky(), on_known_, Op::transposed);
}

void ResidualMap::evaluate(const Tile& tile, Index reading, double* out) const {
  if (stored_ == nullptr) {
    multiply_kernel(*picks_, tile, reading, on_known_, *scratch_, out);
  } else {
    stored_->view(tile.number(), reading, on_known_.rows(), scratch_->known);
    multiply(scratch_->known, on_known_, out, Into::replace);
  }
  multiply_basis(*picks_, tile, reading, *map_, *scratch_, out, Into::add);
}

}  // namespace sonde
