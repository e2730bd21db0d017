#pragma once
#include <petscsys.h>

#include <sonde/parallel/error.hpp>
#include <string>
#include <utility>
#include <vector>

namespace sonde {

/// The sole owner of a PETSc or SLEPc handle: `Owned<Mat, MatDestroy>`.
template <class Handle, auto destroy>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, Handle{})) {}
  Owned& operator=(const Owned&) = delete;
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() { static_cast<void>(destroy(&handle_)); }

  /// Where a Create function puts the handle.
  [[nodiscard]] Handle* out() { return &handle_; }
  operator Handle() const { return handle_; }  // NOLINT(google-explicit-constructor)

 private:
  Handle handle_{};
};

/// Starts whichever of MPI, PETSc and SLEPc are not running, and ends only those.
class Runtime {
 public:
  explicit Runtime(const std::vector<std::string>& petsc_options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

 private:
  std::vector<std::string> words_;
  std::vector<char*> argv_;
  bool owns_slepc_ = false;
};

/// Times a scope as a PETSc log event, which -log_view lists.
class LogEvent {
 public:
  explicit LogEvent(const char* name);
  LogEvent(const LogEvent&) = delete;
  LogEvent& operator=(const LogEvent&) = delete;
  ~LogEvent();

 private:
  PetscLogEvent event_ = 0;
};

}  // namespace sonde
