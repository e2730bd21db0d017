#include "io/results.hpp"

#include <sys/resource.h>

#include <cmath>
#include <numeric>

#include "io/array.hpp"
#include "io/scratch_folder.hpp"
#include "io/slabs.hpp"

namespace sonde {
namespace {

/// Field f is 1e6 f + the index, at the cells that `kept` accepts.
FieldSet numbered_fields(Comm comm, std::vector<Index> shape, Index count, bool (*kept)(Index)) {
  std::vector<Index> indices;
  const Range share = comm.share(cell_count(shape));
  for (Index cell = share.begin; cell < share.end; ++cell) {
    if (kept(cell)) indices.push_back(cell);
  }
  Geometry geometry{.shape = std::move(shape), .dimension_names = {"row", "col"}};
  const auto fill = [](const Tile& tile, Range fields, double* out) {
    for (Index j = 0; j < fields.size(); ++j) {
      for (Index row = 0; row < tile.rows(); ++row) {
        column(out, j)[row] =
            static_cast<double>((1'000'000 * (fields.begin + j)) + tile.index(row));
      }
    }
  };
  return {Dictionary(comm, Candidates(indices), geometry), "field", count, fill, {}};
}

void expect_numbered_fields(std::vector<Index> shape, Index count, bool (*kept)(Index)) {
  const Comm world(MPI_COMM_WORLD);
  const ScratchFolder folder(world);
  Results results;
  results.fields["/fit/u"] = numbered_fields(world, shape, count, kept);
  write_results(world, folder.path() / "a.h5", results);
  const std::vector<double> values = open_arrays(folder.path() / "a.h5")->open("fit/u")->read_all();
  const Index cells = cell_count(shape);
  ASSERT_EQ(std::ssize(values), count * cells);
  Index wrong = 0;
  for (Index i = 0; i < count * cells; ++i) {
    const Index expected = (1'000'000 * (i / cells)) + (i % cells);
    if (kept(i % cells) ? values[i] != static_cast<double>(expected) : !std::isnan(values[i]))
      ++wrong;
  }
  EXPECT_EQ(wrong, 0);
}

TEST(Results, ComeBackAsTheyWereWritten) {
  const Comm world(MPI_COMM_WORLD);
  const ScratchFolder folder(world);
  Results results;
  results.groups["/a/b"] = {{"real", 0.1}, {"whole", Index{1} << 60}, {"flag", true}};
  results.groups["/"]["job"] = std::string(100'000, 'x') + "é";
  results.put("/a/id", "point", std::vector<std::string>{"", "Ω"});
  results.put("/a/flag", "point", std::vector<std::int8_t>{0, 1});
  results.put("/a/none", "nothing", std::vector<double>());
  results.put("/a/method", "method", std::vector<std::string>{"eta"});
  results.put("/c/index", "point", std::vector<Index>{-1, 5, 7});
  results.put("/c/points", "point", "axis", Matrix(3, 2, HUGE_VAL));
  write_results(world, folder.path() / "a.h5", results);

  Results read = read_results(world, folder.path() / "a.h5");
  EXPECT_EQ(read.groups["/a/b"], results.groups["/a/b"]);
  EXPECT_EQ(read.groups["/"]["job"], results.groups["/"]["job"]);
  for (const auto& [path, dataset] : results.datasets) {
    EXPECT_EQ(read.datasets[path].values, dataset.values) << path;
    EXPECT_EQ(read.datasets[path].axes, dataset.axes) << path;
    EXPECT_EQ(read.datasets[path].shape, dataset.shape) << path;
    EXPECT_TRUE(read.datasets[path].attributes.empty()) << path;
  }
}

TEST(Results, FieldsLieOnTheGridWithNanAtMaskedCells) {
  expect_numbered_fields({7, 53}, 3, [](Index /*cell*/) { return true; });
  expect_numbered_fields({7, 53}, 2, [](Index cell) { return cell == 200; });
  expect_numbered_fields({271, 251}, 33, [](Index cell) { return cell % 7 > 1; });
}

TEST(Results, AFailedWriteKeepsTheOldFileAndLeavesNoOther) {
  const Comm world(MPI_COMM_WORLD);
  const ScratchFolder folder(world);
  const auto path = folder.write("a.h5", "old");
  Results results;
  results.fields["/u"] = numbered_fields(world, {100, 100}, 20, [](Index) { return true; });

  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{100'000, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const auto too_large = refused_with("a.h5: cannot", [&] { write_results(world, path, results); });
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_TRUE(too_large);

  results.fields["/u"].fill = [](const Tile& tile, Range /*fields*/, double* /*out*/) {
    if (tile.index(0) > 9000) throw InputError("late");
  };
  EXPECT_TRUE(refused_with("late", [&] { write_results(world, path, results); }));
  MPI_Barrier(world.handle());
  EXPECT_EQ(std::filesystem::file_size(path), 3);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  EXPECT_TRUE(refused_with("not a results file", [&] { (void)read_results(world, path); }));
}

TEST(Hyperslabs, TileEveryRangeInOrder) {
  const std::vector<Index> shape = {3, 1, 4, 2};
  for (Index begin = 0; begin <= 24; ++begin) {
    for (Index end = begin; end <= 24; ++end) {
      Index next = begin;
      for (const Hyperslab& box : hyperslabs(shape, {begin, end})) {
        EXPECT_EQ(box.start, unravel(shape, next));
        next += cell_count(box.count);
        std::vector<Index> last = box.start;
        for (int axis = 0; axis < 4; ++axis) last[axis] += box.count[axis] - 1;
        EXPECT_EQ(last, unravel(shape, next - 1));
      }
      EXPECT_EQ(next, end);
    }
  }
}

}  // namespace
}  // namespace sonde
