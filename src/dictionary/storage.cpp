#include <petscvec.h>

#include <algorithm>
#include <limits>
#include <sonde/dictionary/storage.hpp>
#include <sonde/parallel/error.hpp>

namespace sonde {

namespace {

class ComputedBlock final : public TileSource {
 public:
  ComputedBlock(Index width, std::function<void(Index, double*)> fill)
      : fill_(std::move(fill)), values_(width) {}
  [[nodiscard]] Index width() const override { return values_.width(); }
  [[nodiscard]] const double* tile(Index number) const override {
    if (number != held_) fill_(number, values_.data());
    held_ = number;
    return values_.data();
  }

 private:
  std::function<void(Index, double*)> fill_;
  TileBuffer values_;
  mutable Index held_ = -1;
};

}  // namespace

bool TileArray::fits(Comm comm, Index global_rows, Index width) {
  const Index padded_rows = global_rows + (comm.size() * tile_rows);
  return padded_rows <= std::numeric_limits<PetscInt>::max() / std::max<Index>(width, 1);
}

TileArray::TileArray(Comm comm, Index rows, Index width) : width_(width) {
  const Index local_length = tiles_for(rows) * tile_rows * width;
  const Index length = comm.sum(local_length);
  if (length > std::numeric_limits<PetscInt>::max()) {
    throw InputError(
        "this job needs a vector of {} entries, and PETSc's indices end at {}; "
        "build sonde on a PETSc with 64-bit indices",
        length, std::numeric_limits<PetscInt>::max());
  }
  values_ = TileBuffer(tiles_for(rows) * width);
  check_petsc(VecCreateMPIWithArray(comm.handle(), 1, static_cast<PetscInt>(local_length),
                                    static_cast<PetscInt>(length), values_.data(), &vec_));
}

TileArray::~TileArray() { static_cast<void>(VecDestroy(&vec_)); }

std::shared_ptr<const TileSource> computed_block(Index width,
                                                 std::function<void(Index, double*)> fill) {
  return std::make_shared<ComputedBlock>(width, std::move(fill));
}

std::shared_ptr<TileArray> stored_block(Comm comm, Index rows, const TileSource& source) {
  auto stored = std::make_shared<TileArray>(comm, rows, source.width());
  comm.agree([&] {
    for (Index t = 0; t < tiles_for(rows); ++t) {
      std::copy_n(source.tile(t), source.width() * tile_rows, stored->tile(t));
    }
  });
  return stored;
}

}  // namespace sonde
