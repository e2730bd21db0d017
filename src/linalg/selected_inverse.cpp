// The inverse of a sparse matrix where its Cholesky factor has entries. A supernode's front is the
// dense block of the inverse on its rows. It follows from its parent's front alone, so only the
// fronts on one path of the tree are ever held.
#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <array>
#include <functional>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/error.hpp>
#include <sonde/parallel/petsc.hpp>

#include "linalg/sparse_cholesky.hpp"

namespace sonde {
namespace {

/// The supernodes' tree. Number `top`, which has no rows, joins the roots.
struct SupernodeTree {
  explicit SupernodeTree(const SparseCholesky& factor)
      : top(factor.supernodes()), owner(factor.size()), parent(top, top), children(top + 1) {
    for (Index number = top - 1; number >= 0; --number) {
      const Supernode node = factor.supernode(number);
      std::fill_n(owner.begin() + node.first, node.cols, number);
      if (node.below() > 0) parent[number] = owner[node.rows[node.cols]];
      children[parent[number]].push_back(number);
    }
  }

  Index top;
  std::vector<Index> owner;  ///< Of each column.
  std::vector<Index> parent;
  std::vector<std::vector<Index>> children;  ///< Descending.
};

/// Where each of the ascending `rows` stands among the supernode's.
std::vector<Index> places_in_front(const Supernode& node, std::span<const Index> rows) {
  std::vector<Index> places;
  places.reserve(rows.size());
  Index place = 0;
  for (const Index row : rows) {
    while (node.rows[place] != row) ++place;
    places.push_back(place);
  }
  return places;
}

/// Copies the lower triangle of front(places, places) to the last rows and columns of `out`.
void copy_from_front(const Matrix& front, const std::vector<Index>& places, Matrix& out) {
  const auto count = static_cast<Index>(places.size());
  const Index skip = out.rows() - count;
  for (Index j = 0; j < count; ++j) {
    const double* from = front.col(places[j]).data();
    double* to = out.col(skip + j).data() + skip;
    for (Index i = j; i < count; ++i) to[i] = from[places[i]];
  }
}

/// With Y = L21 L11^-1: Z21 = -Z22 Y and Z11 = (L11 L11')^-1 - Y' Z21. Lower triangles only.
void complete_front(const Supernode& node, Matrix& front) {
  const int k = node.cols;
  const int m = node.below();
  const int height = node.height;
  for (Index j = 0; j < k; ++j) std::copy_n(node.values + (j * height), k, &front(0, j));
  if (LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'L', k, front.data(), height) != 0) {
    throw SolverError("a block of the sparse Cholesky factor is singular");
  }
  if (m == 0) return;
  Matrix y(m, k);
  for (Index j = 0; j < k; ++j) std::copy_n(node.values + (j * height) + k, m, &y(0, j));
  cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, m, k, 1,
              node.values, height, y.data(), m);
  cblas_dsymm(CblasColMajor, CblasLeft, CblasLower, m, k, -1, &front(k, k), height, y.data(), m, 0,
              &front(k, 0), height);
  cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, k, k, m, -1, y.data(), m, &front(k, 0),
              height, 1, front.data(), height);
}

/// Calls `visit(supernode, front)` for every supernode, parents first.
void visit_fronts(const SparseCholesky& factor, const SupernodeTree& tree,
                  const std::function<void(Index, const Matrix&)>& visit) {
  const LogEvent event("SelectedInverse");
  // The largest child is the last in postorder. It waits longest, and so frees its parent's front.
  std::vector<std::pair<Index, std::shared_ptr<const Matrix>>> waiting;
  for (const Index root : tree.children[tree.top]) waiting.emplace_back(root, nullptr);
  while (!waiting.empty()) {
    const auto [number, above] = std::move(waiting.back());
    waiting.pop_back();
    const Supernode node = factor.supernode(number);
    const auto front = std::make_shared<Matrix>(node.height, node.height);
    if (above) {
      const std::span below(node.rows + node.cols, node.below());
      copy_from_front(*above, places_in_front(factor.supernode(tree.parent[number]), below),
                      *front);
    }
    complete_front(node, *front);
    visit(number, *front);
    for (const Index child : tree.children[number]) waiting.emplace_back(child, front);
  }
}

/// f' M^-1 f for sparse f. Forward substitution carries f up the tree until all that is left of
/// it lies in one front, which gives the rest. A small patch seldom has far to go.
class InverseForms {
 public:
  InverseForms(const SparseCholesky& factor, const SparseRows& functionals, Index group)
      : factor_(factor),
        functionals_(functionals),
        group_(group),
        tree_(factor),
        column_of_(factor.size()),
        slot_(factor.size(), -1),
        forms_(functionals.rows() * group) {
    for (Index j = 0; j < factor.size(); ++j) column_of_[factor.order()[j]] = j;
  }

  std::vector<double> compute() && {
    constexpr std::size_t batch = 64;
    const std::vector<std::vector<Index>> runs = runs_by_meeting();
    const auto finish_at = [&](Index meeting, const Matrix& front) {
      const std::span all(runs[meeting]);
      for (std::size_t first = 0; first < all.size(); first += batch) {
        evaluate(all.subspan(first, std::min(batch, all.size() - first)), meeting, front);
      }
    };
    visit_fronts(factor_, tree_, finish_at);
    finish_at(tree_.top, {});
    return std::move(forms_);
  }

 private:
  /// The rows of M that a run touches.
  [[nodiscard]] std::span<const Index> support(Index run) const {
    const Index first = functionals_.starts[run * group_];
    return std::span(functionals_.columns)
        .subspan(first, functionals_.starts[(run + 1) * group_] - first);
  }

  /// For each supernode, the runs whose paths first meet there; neighbours stand together.
  [[nodiscard]] std::vector<std::vector<Index>> runs_by_meeting() const {
    std::vector<std::array<Index, 3>> spans;
    for (Index run = 0; run < functionals_.rows() / group_; ++run) {
      Index low = factor_.size();
      Index high = -1;
      for (const Index row : support(run)) {
        low = std::min(low, column_of_[row]);
        high = std::max(high, column_of_[row]);
      }
      if (high >= 0) spans.push_back({low, high, run});
    }
    std::ranges::sort(spans);
    std::vector<std::vector<Index>> runs(tree_.top + 1);
    for (const auto& [low, high, run] : spans) {
      Index meeting = tree_.owner[low];
      while (meeting < tree_.owner[high]) meeting = tree_.parent[meeting];
      runs[meeting].push_back(run);
    }
    return runs;
  }

  /// What some runs touch on their way up: supernodes below the meeting, and rows of its front.
  struct Reach {
    std::vector<Index> supernodes;
    std::vector<Index> columns;  ///< Ascending: those of the supernodes, then the front's rows.
    Index eliminated = 0;        ///< How many belong to the supernodes.
  };

  /// Also numbers the columns in slot_.
  Reach find_reach(std::span<const Index> runs, Index meeting) {
    Reach reach;
    const auto touch = [&](Index col) {
      if (std::exchange(slot_[col], 0) < 0) reach.columns.push_back(col);
    };
    for (const Index run : runs) {
      for (const Index row : support(run)) {
        const Index col = column_of_[row];
        if (slot_[col] >= 0) continue;
        for (Index number = tree_.owner[col]; number < meeting; number = tree_.parent[number]) {
          const Supernode node = factor_.supernode(number);
          if (slot_[node.first] >= 0) break;
          reach.supernodes.push_back(number);
          reach.eliminated += node.cols;
          for (int j = 0; j < node.cols; ++j) touch(node.first + j);
        }
        touch(col);
      }
    }
    for (const Index number : reach.supernodes) {
      const Supernode node = factor_.supernode(number);
      if (tree_.parent[number] != meeting) continue;
      for (int i = node.cols; i < node.height; ++i) touch(node.rows[i]);
    }
    std::ranges::sort(reach.supernodes);
    std::ranges::sort(reach.columns);
    for (Index slot = 0; const Index col : reach.columns) slot_[col] = slot++;
    return reach;
  }

  /// One step of forward substitution, on each row of `work`.
  void eliminate(const Supernode& node, Matrix& work) const {
    const auto count = static_cast<int>(work.rows());
    double* own = work.col(slot_[node.first]).data();
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, count, node.cols,
                1, node.values, node.height, own, count);
    Matrix update(count, node.below());
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, count, node.below(), node.cols, 1, own,
                count, node.values + node.cols, node.height, 0, update.data(), count);
    for (int i = 0; i < node.below(); ++i) {
      add_scaled(work.col(slot_[node.rows[node.cols + i]]), -1, update.col(i));
    }
  }

  void evaluate(std::span<const Index> runs, Index meeting, const Matrix& front) {
    const Reach reach = find_reach(runs, meeting);
    const auto count = static_cast<int>(runs.size() * group_);
    Matrix work(count, static_cast<Index>(reach.columns.size()));
    for (Index i = 0; i < count; ++i) {
      const Index row = (runs[i / group_] * group_) + (i % group_);
      for (Index k = functionals_.starts[row]; k < functionals_.starts[row + 1]; ++k) {
        work(i, slot_[column_of_[functionals_.columns[k]]]) = functionals_.values[k];
      }
    }
    for (const Index number : reach.supernodes) eliminate(factor_.supernode(number), work);

    Matrix weighted = work;
    const auto left = std::span(reach.columns).subspan(reach.eliminated);
    if (const auto size = static_cast<int>(left.size()); size > 0) {
      Matrix inverse(size, size);
      copy_from_front(front, places_in_front(factor_.supernode(meeting), left), inverse);
      cblas_dsymm(CblasColMajor, CblasRight, CblasLower, count, size, 1, inverse.data(), size,
                  &work(0, reach.eliminated), count, 0, &weighted(0, reach.eliminated), count);
    }
    store(runs, work, weighted);
    for (const Index col : reach.columns) slot_[col] = -1;
  }

  void store(std::span<const Index> runs, const Matrix& work, const Matrix& weighted) {
    const auto count = static_cast<int>(work.rows());
    for (Index i = 0; i < count; ++i) {
      const Index a = i % group_;
      double* form = &forms_[runs[i / group_] * group_ * group_];
      for (Index b = 0; b <= a; ++b) {
        form[(a * group_) + b] = form[(b * group_) + a] =
            cblas_ddot(static_cast<int>(work.cols()), work.data() + i, count,
                       weighted.data() + i - a + b, count);
      }
    }
  }

  const SparseCholesky& factor_;
  const SparseRows& functionals_;
  Index group_;
  SupernodeTree tree_;
  std::vector<Index> column_of_;  ///< The column of L for each row of M.
  std::vector<Index> slot_;       ///< The column of the work matrix for each column of L, or -1.
  std::vector<double> forms_;
};

}  // namespace

std::vector<double> inverse_diagonal(const SparseCholesky& factor) {
  std::vector<double> diagonal(factor.size());
  visit_fronts(factor, SupernodeTree(factor), [&](Index number, const Matrix& front) {
    const Supernode node = factor.supernode(number);
    for (Index j = 0; j < node.cols; ++j) diagonal[factor.order()[node.first + j]] = front(j, j);
  });
  return diagonal;
}

std::vector<double> inverse_forms(const SparseCholesky& factor, const SparseRows& functionals,
                                  Index group) {
  return InverseForms(factor, functionals, group).compute();
}

}  // namespace sonde
