#include <algorithm>
#include <cfloat>
#include <sonde/dictionary/columns.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/space/covariance.hpp>
#include <sonde/space/mesh_product.hpp>
#include <sonde/space/radial.hpp>

namespace sonde {
namespace {

/// Finds the rows of tiles that are the same cells as some centres.
class CentreRows {
 public:
  explicit CentreRows(const Points& centres) {
    for (Index i = 0; i < centres.rows(); ++i) {
      if (centres.index(i) < 0) {
        throw InputError("this space is known on its cells only, and point {} is not on one", i);
      }
      indices_.push_back(centres.index(i));
    }
  }

  /// Calls `visit(row, centre)` for each match among `centres`.
  template <class Visit>
  void match(const Tile& tile, Range centres, const Visit& visit) const {
    Index least = tile.index(0);
    Index most = least;
    for (Index row = 1; row < tile.rows(); ++row) {
      least = std::min(least, tile.index(row));
      most = std::max(most, tile.index(row));
    }
    for (Index centre = centres.begin; centre < centres.end; ++centre) {
      if (indices_[centre] < least || indices_[centre] > most) continue;
      for (Index row = 0; row < tile.rows(); ++row) {
        if (tile.index(row) == indices_[centre]) visit(row, centre);
      }
    }
  }

 private:
  std::vector<Index> indices_;
};

struct CovarianceKernel {
  Index features;
  Index readings;
  std::vector<double> nuggets;
  double taper_share;
  Index spared;
  std::shared_ptr<const Space> taper;
};

SONDE_VECTORISED void apply_taper(const double* correlations, double share,
                                  double* __restrict out) {
  for (Index i = 0; i < tile_rows; ++i) out[i] *= 1 - (share * (1 - correlations[i]));
}

class CovarianceColumns final : public KernelColumns {
 public:
  CovarianceColumns(const CovarianceKernel& kernel, const Points& centres)
      : kernel_(&kernel),
        rows_(centres),
        features_(kernel.features, centres.rows() * kernel.readings),
        taper_(kernel.taper ? kernel.taper->columns(centres) : nullptr),
        correlations_(kernel.taper ? centres.rows() : 0) {
    for (Index i = 0; i < centres.rows(); ++i) {
      const double* from = centres.tile(i / tile_rows)[Block::kernel] + (i % tile_rows);
      double* to = features_.col(i * kernel.readings).data();
      for (Index j = 0; j < kernel.features * kernel.readings; ++j) to[j] = *column(from, j);
    }
  }

  void fill(const Tile& tile, Index reading, Range columns, double* out) const override {
    if (columns.size() == 0) return;
    const Index m = kernel_->readings;
    const Index width = kernel_->features;
    const Index spared = kernel_->spared;
    const double* features = column(tile[Block::kernel], reading * width);
    const double* loads = features_.col(columns.begin).data();
    multiply({column(features, spared), width - spared}, {loads + spared, width, columns.size()},
             out);
    const Range centres{columns.begin / m, (columns.end + m - 1) / m};
    if (taper_) {
      taper_->fill(tile, 0, centres, correlations_.data());
      for (Index j = columns.begin; j < columns.end; ++j) {
        apply_taper(correlations_[(j / m) - centres.begin], kernel_->taper_share,
                    column(out, j - columns.begin));
      }
    }
    if (spared > 0) multiply({features, spared}, {loads, width, columns.size()}, out, Into::add);
    if (reading >= m) return;
    rows_.match(tile, centres, [&](Index row, Index centre) {
      const Index j = (centre * m) + reading;
      if (j >= columns.begin && j < columns.end) {
        column(out, j - columns.begin)[row] += kernel_->nuggets[reading];
      }
    });
  }

 private:
  const CovarianceKernel* kernel_;
  CentreRows rows_;
  Matrix features_;
  std::unique_ptr<KernelColumns> taper_;
  TileBuffer correlations_;
};

class CovarianceSpace final : public Space, public MeshProduct {
 public:
  explicit CovarianceSpace(CovarianceKernel kernel) : kernel_(std::move(kernel)) {}

  [[nodiscard]] Index readings() const override { return kernel_.readings; }
  void diagonal(const Tile& tile, double* out) const override {
    const double* features = tile[Block::kernel];
    const Index m = kernel_.readings;
    const Index width = kernel_.features;
    for (Index a = 0; a < m; ++a) {
      for (Index b = 0; b < m; ++b) {
        row_products(column(features, a * width), column(features, b * width), width,
                     column(out, (a * m) + b));
      }
      for (Index i = 0; i < tile_rows; ++i) column(out, (a * m) + a)[i] += kernel_.nuggets[a];
    }
  }
  [[nodiscard]] std::unique_ptr<KernelColumns> columns(const Points& centres) const override {
    return std::make_unique<CovarianceColumns>(kernel_, centres);
  }
  [[nodiscard]] double rounding() const override {
    return (static_cast<double>(kernel_.features + 4) * DBL_EPSILON) +
           (kernel_.taper ? kernel_.taper->rounding() : 0);
  }

  /// Of the first variable. The squared norm of u is the least |z|^2 + |u - F z|^2 / nugget. The
  /// tapered part of the kernel is left out, which can only overstate norms, and hence mu.
  [[nodiscard]] Matrix inner_products(const Dictionary& cells,
                                      const TileSource& vectors) const override {
    const double kept = 1 - kernel_.taper_share;
    const double nugget = kernel_.nuggets.front();
    const Columns features = column_range(cells.source(Block::kernel), {0, kernel_.features});
    Matrix normal = cross_products(cells, *features, *features);
    // Any z gives a safe norm, so the shift may be raised until rounding cannot break the factor.
    double trace = 0;
    for (Index j = 0; j < normal.rows(); ++j) trace += normal(j, j);
    const double shift = std::max(nugget / kept, 64 * DBL_EPSILON * trace);
    for (Index j = 0; j < normal.rows(); ++j) normal(j, j) += shift;
    if (!cholesky(normal)) throw SolverError("the snapshots' covariance could not be factored");
    Matrix z = cross_products(cells, *features, vectors);
    solve_lower(normal, z);
    solve_lower(normal, z, Op::transposed);

    const Columns rest = computed_block(vectors.width(), [&](Index number, double* out) {
      multiply({features->tile(number), features->width()}, z, out);
      const Index count = vectors.width() * tile_rows;
      add_scaled({out, out + count}, -1, {vectors.tile(number), static_cast<std::size_t>(count)});
    });
    Matrix products = cross_products(cells, *rest, *rest);
    scale(products.values(), 1 / nugget);
    add_product(products, 1 / kept, z, z, Op::transposed);
    return products;
  }
  [[nodiscard]] double product_rounding() const override { return 1e-10; }

 private:
  CovarianceKernel kernel_;
};

double inverse_weight(const Tile& tile, Index row) {
  const double* weights = tile[Block::weight];
  return weights == nullptr || row >= tile.rows() ? 1 : 1 / weights[row];
}

class IdentityColumns final : public KernelColumns {
 public:
  explicit IdentityColumns(const Points& centres) : rows_(centres) {}
  void fill(const Tile& tile, Index /*reading*/, Range columns, double* out) const override {
    std::fill_n(out, columns.size() * tile_rows, 0.0);
    rows_.match(tile, columns, [&](Index row, Index centre) {
      column(out, centre - columns.begin)[row] = inverse_weight(tile, row);
    });
  }

 private:
  CentreRows rows_;
};

class IdentitySpace final : public Space, public MeshProduct {
 public:
  void diagonal(const Tile& tile, double* out) const override {
    for (Index row = 0; row < tile_rows; ++row) out[row] = inverse_weight(tile, row);
  }
  [[nodiscard]] std::unique_ptr<KernelColumns> columns(const Points& centres) const override {
    return std::make_unique<IdentityColumns>(centres);
  }
  [[nodiscard]] double rounding() const override { return DBL_EPSILON; }
  [[nodiscard]] Matrix inner_products(const Dictionary& cells,
                                      const TileSource& vectors) const override {
    if (!cells.has(Block::weight)) return cross_products(cells, vectors, vectors);
    const Columns borrowed(Columns(), &vectors);
    return cross_products(cells, vectors, *scaled_rows(borrowed, cells.source(Block::weight)));
  }
};

std::shared_ptr<const Space> make_identity(Settings& /*job*/, Dictionary& dictionary) {
  return identity_space(dictionary);
}

const Registered<SpaceMaker> identity_space_entry("identity", make_identity);

}  // namespace

std::shared_ptr<const Space> covariance_space(const Dictionary& cells, Index readings,
                                              std::vector<double> nuggets, Taper taper) {
  const Index features = cells.width(Block::kernel) / std::ssize(nuggets);
  return std::make_shared<CovarianceSpace>(CovarianceKernel{
      features, readings, std::move(nuggets), taper.share, taper.spared,
      taper.share > 0 ? radial_space(Radial::matern32, taper.length, cells.embedding()) : nullptr});
}

std::shared_ptr<const Space> identity_space(const Dictionary& cells) {
  cells.comm().agree([&] {
    for (Index row = 0; row < cells.rows() && cells.has(Block::weight); ++row) {
      if (cells.value(Block::weight, row) > 0) continue;
      throw InputError(
          "{}: the space identity needs positive weights; the cell with index {} has {}",
          cells.geometry().origin, cells.index(row), cells.value(Block::weight, row));
    }
  });
  return std::make_shared<IdentitySpace>();
}

}  // namespace sonde
