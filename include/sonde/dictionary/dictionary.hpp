#pragma once
#include <sonde/dictionary/geometry.hpp>
#include <sonde/dictionary/storage.hpp>
#include <sonde/parallel/random.hpp>

namespace sonde {

/// All candidates, spread over the ranks. Indices ascend within a rank and from rank to rank.
/// Copies share their blocks.
class Dictionary : public Candidates {
 public:
  Dictionary() = default;
  /// Collective. An empty `geometry` means a plain table of points.
  Dictionary(Comm comm, Candidates local, Geometry geometry = {});

  [[nodiscard]] Comm comm() const { return comm_; }
  /// Candidates on all ranks, and the most on any one.
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index most_rows() const { return most_rows_; }
  [[nodiscard]] const Geometry& geometry() const { return *geometry_; }
  [[nodiscard]] Embedding embedding() const { return {axes(), geometry_->geographic}; }
  /// This rank's row with that index, or -1.
  [[nodiscard]] Index row_of(Index index) const;

  // The rest is collective.

  /// The given rows of each rank, in rank order, on every rank.
  [[nodiscard]] Points gather(std::span<const Index> rows) const;
  /// The candidates with these indices, in this order, on every rank.
  /// Throws InputError for an index that no candidate has.
  [[nodiscard]] Points find(std::span<const Index> indices) const;
  /// `count` candidates, or all if there are fewer, drawn evenly and without repeats, in index
  /// order, on every rank.
  [[nodiscard]] Points sample(Index count, Random random) const;
  [[nodiscard]] Box bounding_box() const;

 private:
  Comm comm_;
  Index size_ = 0;
  Index most_rows_ = 0;
  std::shared_ptr<const Geometry> geometry_ = std::make_shared<Geometry>();
};

/// Collective. Each rank keeps its share of points that all ranks hold; row i gets index i.
[[nodiscard]] Dictionary distribute(Comm comm, const Matrix& coordinates, Geometry geometry = {});

}  // namespace sonde
