#pragma once
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sonde/parallel/comm.hpp>
#include <sonde/parallel/error.hpp>
#include <string>

namespace sonde {

/// A temporary folder that all ranks of `comm` share. All is collective.
class ScratchFolder {
 public:
  explicit ScratchFolder(Comm comm = {}) : comm_(comm) {
    std::string name = std::filesystem::temp_directory_path() / "sonde-test-XXXXXX";
    if (comm.is_root()) name = mkdtemp(name.data()) != nullptr ? name : "";
    comm.broadcast(name);
    path_ = std::filesystem::canonical(name);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    MPI_Barrier(comm_.handle());
    std::error_code ignored;
    if (comm_.is_root()) std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path write(const std::string& name,
                                            const std::string& bytes) const {
    MPI_Barrier(comm_.handle());
    if (comm_.is_root()) {
      std::filesystem::remove(path_ / name);
      std::ofstream(path_ / name, std::ios::binary) << bytes;
    }
    MPI_Barrier(comm_.handle());
    return path_ / name;
  }

 private:
  Comm comm_;
  std::filesystem::path path_;
};

/// Whether `work` throws an InputError whose message holds `words`.
inline testing::AssertionResult refused_with(const std::string& words,
                                             const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    if (std::string(error.what()).find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "expected '" << words << "' in: " << error.what();
  }
  return testing::AssertionFailure() << "expected an error with '" << words << "'";
}

}  // namespace sonde
