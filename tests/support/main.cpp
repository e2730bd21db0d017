#include <gtest/gtest.h>

#include <sonde/parallel/comm.hpp>
#include <sonde/parallel/petsc.hpp>

namespace {

/// Ranks other than 0 print nothing but their failures.
class FailurePrinter : public testing::EmptyTestEventListener {
 public:
  explicit FailurePrinter(int rank) : rank_(rank) {}

 private:
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    const char* file = result.file_name() != nullptr ? result.file_name() : "?";
    fmt::print("[rank {}] {}:{}: {}\n", rank_, file, result.line_number(), result.message());
  }
  int rank_;
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const sonde::Runtime runtime;
  const sonde::Comm world(MPI_COMM_WORLD);
  if (!world.is_root()) {
    auto& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new FailurePrinter(world.rank()));
  }
  return world.any(RUN_ALL_TESTS() != 0) ? 1 : 0;
}
