#include <gtest/gtest.h>

#include <cmath>
#include <csignal>
#include <numbers>
#include <sonde/parallel/petsc.hpp>
#include <sonde/sonde.hpp>
#include <sonde/space/radial.hpp>
#include <sonde/subspace/expansion.hpp>

namespace sonde {
namespace {

using OwnedMatrix = Owned<Mat, MatDestroy>;

/// Linear elements on a rod with cold ends. The last rank holds every node but rank 0's first 7, so
/// that the layout is not sonde's own and a middle rank is empty.
class Rod {
 public:
  static constexpr PetscInt nodes = 119;
  static constexpr double step = 1.0 / (nodes + 1);

  explicit Rod(MPI_Comm handle = MPI_COMM_WORLD) : comm_(handle) {
    own_ = {comm_.is_root() ? 0 : 7, comm_.rank() == comm_.size() - 1 ? nodes : 7};
  }

  [[nodiscard]] Dictionary candidates() const {
    std::vector<double> places;
    for (Index i = own_.begin; i < own_.end; ++i) places.push_back(place(i));
    return local_candidates(comm_.handle(), own_.size(), places);
  }
  [[nodiscard]] OwnedMatrix stiffness(double above = -1) const {
    return matrix(nodes, [&](Index i, Index j) {
      if (i == j) return 2 / step;
      return std::abs(i - j) > 1 ? 0 : (j > i ? above : -1) / step;
    });
  }
  [[nodiscard]] OwnedMatrix sines(PetscInt count) const {
    return matrix(count, [](Index i, Index k) {
      return std::sin(std::numbers::pi * static_cast<double>(k + 1) * place(i));
    });
  }
  [[nodiscard]] Problem problem(PetscInt modes) const {
    return mesh_problem(candidates(), stiffness(), sines(modes));
  }

  [[nodiscard]] OwnedMatrix matrix(PetscInt columns,
                                   const std::function<double(Index, Index)>& entry) const {
    OwnedMatrix made;
    const auto rows = static_cast<PetscInt>(own_.size());
    check_petsc(MatCreate(comm_.handle(), made.out()));
    check_petsc(MatSetSizes(made, rows, columns == nodes ? rows : PETSC_DECIDE, nodes, columns));
    check_petsc(MatSetType(made, MATAIJ));
    check_petsc(MatSetUp(made));
    for (auto i = static_cast<PetscInt>(own_.begin); i < own_.end; ++i) {
      for (PetscInt j = 0; j < columns; ++j) {
        if (entry(i, j) != 0) check_petsc(MatSetValue(made, i, j, entry(i, j), INSERT_VALUES));
      }
    }
    check_petsc(MatAssemblyBegin(made, MAT_FINAL_ASSEMBLY));
    check_petsc(MatAssemblyEnd(made, MAT_FINAL_ASSEMBLY));
    return made;
  }

 private:
  static double place(Index node) { return step * static_cast<double>(node + 1); }

  Comm comm_;
  Range own_;
};

std::string refusal_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Library, ASineReadAtTheMiddleHasItsClosedForm) {
  // The hat through the reading has the energy 4, and the sine 2 sin^2(pi h / 2) / h^2.
  const double exact = std::sin(std::numbers::pi * Rod::step / 2) / Rod::step / std::numbers::sqrt2;
  const Problem problem = Rod().problem(1);
  const CertifiedDesign chosen = design(problem, {.points = 1});
  EXPECT_EQ(chosen.indices, std::vector<Index>{59});
  EXPECT_GE(chosen.certificate.mu, exact);
  EXPECT_NEAR(chosen.certificate.mu, exact, 1e-7);
  EXPECT_EQ(certify(problem, chosen.indices).mu, chosen.certificate.mu);
}

TEST(Library, SaysWhetherTheTargetIsMet) {
  const Problem problem = Rod().problem(4);
  const CertifiedDesign chosen = design(problem, {.mu = 1.2});
  EXPECT_TRUE(chosen.target_met);
  EXPECT_LE(chosen.certificate.mu, 1.2);
  EXPECT_FALSE(design(problem, {.points = 4, .mu = 1.01}).target_met);
  EXPECT_FALSE(design(problem, {.points = 3}).target_met);
}

TEST(Library, WithoutAnInnerProductMuIsOneOverTheLargestEntry) {
  const Rod rod;
  const Problem problem = mesh_problem(rod.candidates(), nullptr, rod.sines(1));
  EXPECT_NEAR(design(problem, {.points = 1}).certificate.mu, std::sqrt(60.0), 1e-7);
}

TEST(Library, ASymmetricMatrixMayStoreOneTriangle) {
  const Rod rod;
  const OwnedMatrix full = rod.stiffness();
  OwnedMatrix upper;
  check_petsc(MatSetOption(full, MAT_SYMMETRIC, PETSC_TRUE));
  check_petsc(MatConvert(full, MATSBAIJ, MAT_INITIAL_MATRIX, upper.out()));
  const std::vector<Index> nodes{10, 50, 90};
  EXPECT_EQ(certify(mesh_problem(rod.candidates(), upper, rod.sines(2)), nodes).mu,
            certify(rod.problem(2), nodes).mu);
}

TEST(Library, ACallersKernelGivesWhatTheSameBuiltInOneDoes) {
  const Dictionary candidates = Rod().candidates();
  const auto kernel = [](auto x, auto y) { return std::exp(-std::abs(x[0] - y[0]) / 0.3); };
  const CertifiedDesign chosen = design(kernel_problem(candidates, kernel, 5), {.points = 8});

  const auto space = radial_space(Radial::matern12, 0.3, candidates.embedding());
  const Problem built_in{candidates, space, eigenfunctions(space, candidates, 5, 1000)};
  EXPECT_EQ(chosen.indices.size(), 8U);
  EXPECT_NEAR(chosen.certificate.mu, certify(built_in, chosen.indices).mu, 1e-7);
  EXPECT_NEAR(chosen.certificate.mu, design(built_in, {.points = 8}).certificate.mu, 1e-7);
}

TEST(Library, TouchesOnlyItsOwnCommunicator) {
  const Comm world(MPI_COMM_WORLD);
  const bool idle = world.size() > 1 && world.is_root();
  const CertifiedDesign expected = design(Rod().problem(3), {.points = 5});
  MPI_Comm part = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split(MPI_COMM_WORLD, int{idle}, 0, &part));
  if (!idle) {
    EXPECT_EQ(design(Rod(part).problem(3), {.points = 5}).indices, expected.indices);
  }
  check_mpi(MPI_Comm_free(&part));
}

TEST(Library, LeavesOptionsAndSignalsAlone) {
  const auto handler_of = [](int number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    return action.sa_handler;
  };
  const auto handlers = [&] {
    return std::array{handler_of(SIGTERM), handler_of(SIGUSR1), handler_of(SIGSEGV)};
  };
  const auto before = handlers();
  check_petsc(PetscOptionsSetValue(nullptr, "-pc_type", "meant-for-the-caller"));
  EXPECT_TRUE(design(Rod().problem(2), {.points = 3}).target_met);
  PetscBool kept = PETSC_FALSE;
  check_petsc(PetscOptionsHasName(nullptr, nullptr, "-pc_type", &kept));
  check_petsc(PetscOptionsClearValue(nullptr, "-pc_type"));
  EXPECT_EQ(kept, PETSC_TRUE);
  EXPECT_EQ(handlers(), before);
}

TEST(Library, BadInputIsNamedOnEveryRank) {
  const Rod rod;
  const Problem problem = rod.problem(2);
  const auto mesh = [&](Mat inner_product, Mat basis) {
    std::ignore = mesh_problem(rod.candidates(), inner_product, basis);
  };
  const auto hole = [](Index i, Index) { return i == 100 ? std::nan("") : 1; };
  const std::vector<double> three(3);
  const std::vector<std::pair<std::string, std::function<void()>>> mistakes{
      {"not symmetric", [&] { mesh(rod.stiffness(-0.5), rod.sines(2)); }},
      {"wrong size", [&] { mesh(rod.sines(2), rod.sines(2)); }},
      {"assembled", [&] { mesh(nullptr, nullptr); }},
      {"row 100", [&] { mesh(nullptr, rod.matrix(1, hole)); }},
      {"dependent", [&] { mesh(nullptr, rod.matrix(2, [](Index, Index) { return 1.0; })); }},
      {"one a candidate",
       [&] { std::ignore = mesh_problem(local_candidates(MPI_COMM_WORLD, 5), {}, rod.sines(2)); }},
      {"has 3 for 2 rows", [&] { std::ignore = local_candidates(MPI_COMM_WORLD, 2, three); }},
      {"points, mu or both", [&] { std::ignore = design(problem, {}); }},
      {"found 500", [&] { std::ignore = design(problem, {.points = 500}); }},
      {"index 119", [&] { std::ignore = certify(problem, std::vector<Index>{1, 119}); }},
  };
  for (const auto& [cause, call] : mistakes) {
    const std::string message = refusal_of(call);
    EXPECT_NE(message.find(cause), std::string::npos) << message;
  }
}

}  // namespace
}  // namespace sonde
