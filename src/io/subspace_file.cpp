#include "io/subspace_file.hpp"

#include <cmath>
#include <sonde/parallel/limits.hpp>
#include <sonde/space/mesh_product.hpp>

#include "io/problem.hpp"
#include "io/slabs.hpp"
#include "io/snapshot_axes.hpp"
#include "io/stack.hpp"

namespace sonde {
namespace {

constexpr Index most_subspace_centres = 10'000;
/// Interpolants that miss more of the vectors than this are not the subspace that was asked for.
constexpr double greatest_mismatch = 0.5;

Range vector_axes(Settings& job, const Array& array, Index cells) {
  const std::vector<Index> shape = array.shape();
  const auto axes = job.has("subspace.axis")
                        ? std::optional(read_stack_axes(job, "subspace.axis", array))
                        : axes_leaving(shape, cells);
  if (!axes || array.size() == 0 ||
      cell_count(StackLayer{{}, shape, *axes}.cell_shape()) != cells) {
    throw InputError(
        "{}: expected vectors of {} values, one a cell of the dictionary; found {} values in {} "
        "axes, the first of length {}",
        array.origin(), cells, array.size(), shape.size(), shape.empty() ? 0 : shape.front());
  }
  if (!job.has("subspace.axis") && shape.size() == 2 && shape[0] == shape[1] && cells > 1) {
    throw InputError("{}: is square; say which axis counts the vectors with subspace.axis",
                     array.origin());
  }
  return *axes;
}

/// On a plain dictionary there is no summary of the snapshots to report the mismatch in.
std::shared_ptr<const Subspace> checked_span(Settings& job, Dictionary& dictionary,
                                             const std::shared_ptr<const Space>& space,
                                             const Columns& vectors) {
  const Index centres = read_subspace_centres(job, *space);
  auto subspace = mesh_subspace(space, dictionary, vectors, centres, job.text("subspace.file"));
  if (centres == 0) return subspace;
  const double mismatch = basis_mismatch(dictionary, vectors);
  if (mismatch > greatest_mismatch) {
    job.fail("subspace.centres", "the vectors' interpolants miss {:.0f}% of them; raise this",
             100 * mismatch);
  }
  job.set("subspace.mismatch", mismatch);
  static_cast<void>(job.value("subspace.mismatch"));  // Or it would be refused as unread.
  return subspace;
}

std::shared_ptr<const Subspace> make_file_subspace(Settings& job, Dictionary& dictionary,
                                                   const std::shared_ptr<const Space>& space) {
  const Columns vectors = read_subspace_vectors(job, dictionary);
  const Index count = vectors->width();
  const Index d = job.integer("subspace.dimension", 1, std::min(count, limits::dimension), count);
  return checked_span(job, dictionary, space, column_range(vectors, {0, d}));
}

std::shared_ptr<const Subspace> make_pod_subspace(Settings& job, Dictionary& dictionary,
                                                  const std::shared_ptr<const Space>& space) {
  const Index d = job.integer("subspace.dimension", 1, limits::dimension);
  const Columns vectors = read_subspace_vectors(job, dictionary);
  const Pod pod = pod_in_space(*space, dictionary, vectors, d);
  if (pod.rank() < d) {
    job.fail("subspace.dimension", "is {}, but the {} vectors of {} have the rank {}", d,
             vectors->width(), job.text("subspace.file"), pod.rank());
  }
  return checked_span(job, dictionary, space, mixed_columns(vectors, pod.leading(d)));
}

const JobKeys subspace_file_keys({"subspace.file"}, JobKeys::Kind::input_file);
const JobKeys subspace_vector_keys{"subspace.variable", "subspace.axis", "subspace.centres",
                                   "subspace.mismatch"};
const Registered<SubspaceMaker> file_subspace_entry("file", make_file_subspace);
const Registered<SubspaceMaker> pod_subspace_entry("pod", make_pod_subspace);

}  // namespace

Columns read_subspace_vectors(Settings& job, const Dictionary& dictionary) {
  const std::string path = job.text("subspace.file");
  const std::string variable = job.has("subspace.variable") ? job.text("subspace.variable") : "";
  const double memory = read_memory(dictionary.comm(), job);
  Columns vectors;
  dictionary.comm().agree([&] {
    const auto array = open_arrays(path, std::nan(""))->open(variable);
    const Index cells = cell_count(dictionary.geometry().shape);
    const Range axes = vector_axes(job, *array, cells);
    const Index count = array->size() / cells;
    require_memory(array->origin(), 24.0 * static_cast<double>(dictionary.most_rows() * count),
                   memory);
    vectors = load_whole_fields(array, axes, dictionary);
  });
  return vectors;
}

Index read_subspace_centres(Settings& job, const Space& space) {
  if (dynamic_cast<const MeshProduct*>(&space) != nullptr) return 0;
  return job.integer("subspace.centres", 1, most_subspace_centres, 1000);
}

}  // namespace sonde
