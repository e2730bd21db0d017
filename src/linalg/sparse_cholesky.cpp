#include "linalg/sparse_cholesky.hpp"

#include <cblas.h>
#include <cholmod.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <sonde/linalg/tiles.hpp>
#include <sonde/parallel/error.hpp>

// Null unless CHOLMOD has brought an OpenMP runtime.
extern "C" [[gnu::weak]] int omp_get_max_active_levels() noexcept;
extern "C" [[gnu::weak]] void omp_set_max_active_levels(int levels) noexcept;

namespace sonde {

struct SparseCholesky::Cholmod {
  Cholmod() {
    cholmod_l_start(&common);
    common.supernodal = CHOLMOD_SUPERNODAL;
    common.print = 0;
  }
  Cholmod(const Cholmod&) = delete;
  Cholmod& operator=(const Cholmod&) = delete;
  ~Cholmod() {
    cholmod_l_free_factor(&factor, &common);
    cholmod_l_finish(&common);
  }

  void check() const {
    if (common.status == CHOLMOD_OUT_OF_MEMORY || common.status == CHOLMOD_TOO_LARGE) {
      throw InputError("the Cholesky factor of the matrix does not fit in rank 0's memory");
    }
    if (common.status < CHOLMOD_OK) throw SolverError("CHOLMOD gave status {}", common.status);
  }

  cholmod_common common{};
  cholmod_factor* factor = nullptr;
};

namespace {

/// CHOLMOD only reads a matrix, though its pointers are not const.
cholmod_sparse as_cholmod(const SparseRows& matrix) {
  cholmod_sparse view{};
  view.nrow = view.ncol = matrix.rows();
  view.nzmax = matrix.entries();
  view.p = const_cast<Index*>(matrix.starts.data());
  view.i = const_cast<Index*>(matrix.columns.data());
  view.x = const_cast<double*>(matrix.values.data());
  view.stype = 1;
  view.itype = CHOLMOD_LONG;
  view.xtype = CHOLMOD_REAL;
  view.dtype = CHOLMOD_DOUBLE;
  view.sorted = view.packed = 1;
  return view;
}

void substitute_forward(const Supernode& node, double* x, double* scratch) {
  double* own = x + node.first;
  if (std::all_of(own, own + node.cols, [](double value) { return value == 0; })) return;
  cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, node.cols, node.values,
              node.height, own, 1);
  cblas_dgemv(CblasColMajor, CblasNoTrans, node.below(), node.cols, 1, node.values + node.cols,
              node.height, own, 1, 0, scratch, 1);
  for (int i = 0; i < node.below(); ++i) x[node.rows[node.cols + i]] -= scratch[i];
}

/// Most supernodes are too small to repay a call to BLAS. These loops read the factor in one
/// descending stream, which the processor can fetch ahead.
SONDE_VECTORISED void substitute_backward(const Supernode& node, double* x, double* scratch) {
  constexpr Index lanes = 8;
  for (Index i = node.cols; i < node.height; ++i) scratch[i] = x[node.rows[i]];
  for (Index j = node.cols - 1; j >= 0; --j) {
    const double* factor = node.values + (j * node.height);
    std::array<double, lanes> sums{};
    Index end = node.height;
    for (; end - lanes > j; end -= lanes) {
      __builtin_prefetch(factor + end - 512);
      for (Index k = 0; k < lanes; ++k)
        sums[k] += factor[end - lanes + k] * scratch[end - lanes + k];
    }
    double rest = x[node.first + j] - std::reduce(sums.begin(), sums.end());
    while (--end > j) rest -= factor[end] * scratch[end];
    x[node.first + j] = scratch[j] = rest / factor[j];
  }
}

/// CHOLMOD starts four OpenMP threads however many cores a rank has, which nearly doubles its time
/// on one.
class WithoutOpenMp {
 public:
  WithoutOpenMp() {
    if (omp_get_max_active_levels == nullptr) return;
    levels_ = omp_get_max_active_levels();
    omp_set_max_active_levels(0);
  }
  WithoutOpenMp(const WithoutOpenMp&) = delete;
  WithoutOpenMp& operator=(const WithoutOpenMp&) = delete;
  ~WithoutOpenMp() {
    if (levels_ > 0) omp_set_max_active_levels(levels_);
  }

 private:
  int levels_ = 0;
};

}  // namespace

SparseCholesky::SparseCholesky(const SparseRows& matrix)
    : cholmod_(std::make_unique<Cholmod>()), permuted_(matrix.rows()) {
  cholmod_sparse view = as_cholmod(matrix);
  cholmod_->factor = cholmod_l_analyze(&view, &cholmod_->common);
  cholmod_->check();
}

SparseCholesky::~SparseCholesky() = default;

double SparseCholesky::bytes() const {
  const cholmod_factor& factor = *cholmod_->factor;
  return 8 * static_cast<double>(factor.xsize + factor.ssize + (4 * factor.maxcsize));
}

bool SparseCholesky::factor(const SparseRows& matrix) {
  cholmod_sparse view = as_cholmod(matrix);
  const WithoutOpenMp one_thread;
  cholmod_l_factorize(&view, cholmod_->factor, &cholmod_->common);
  cholmod_->check();
  return cholmod_->common.status != CHOLMOD_NOT_POSDEF;
}

void SparseCholesky::solve(std::span<double> x) const {
  const std::span<const Index> rows = order();
  for (Index i = 0; i < size(); ++i) permuted_[i] = x[rows[i]];
  for (Index number = 0; number < supernodes(); ++number) {
    substitute_forward(supernode(number), permuted_.data(), x.data());
  }
  for (Index number = supernodes() - 1; number >= 0; --number) {
    substitute_backward(supernode(number), permuted_.data(), x.data());
  }
  for (Index i = 0; i < size(); ++i) x[rows[i]] = permuted_[i];
}

std::span<const Index> SparseCholesky::order() const {
  return {static_cast<const Index*>(cholmod_->factor->Perm), cholmod_->factor->n};
}

Index SparseCholesky::supernodes() const { return static_cast<Index>(cholmod_->factor->nsuper); }

Supernode SparseCholesky::supernode(Index number) const {
  const cholmod_factor& factor = *cholmod_->factor;
  const Index* first = static_cast<const Index*>(factor.super) + number;
  const Index* rows = static_cast<const Index*>(factor.pi) + number;
  return {first[0], static_cast<int>(first[1] - first[0]), static_cast<int>(rows[1] - rows[0]),
          static_cast<const Index*>(factor.s) + rows[0],
          static_cast<const double*>(factor.x) + static_cast<const Index*>(factor.px)[number]};
}

}  // namespace sonde
