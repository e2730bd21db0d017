#include <cblas.h>
#include <slepcsys.h>

#include <sonde/parallel/petsc.hpp>

namespace sonde {

Runtime::Runtime(const std::vector<std::string>& petsc_options) {
  PetscBool running = PETSC_FALSE;
  check_petsc(SlepcInitialized(&running));
  if (running == PETSC_TRUE) return;
  check_petsc(PetscInitialized(&running));
  // Ranks are the parallelism. A caller who started PETSc keeps their own threading.
  if (running == PETSC_FALSE) openblas_set_num_threads(1);

  words_ = {"sonde", "-no_signal_handler"};
  words_.insert(words_.end(), petsc_options.begin(), petsc_options.end());
  for (std::string& word : words_) argv_.push_back(word.data());
  int argc = static_cast<int>(argv_.size());
  argv_.push_back(nullptr);
  char** argv = argv_.data();
  check_petsc(SlepcInitialize(&argc, &argv, nullptr, nullptr));
  owns_slepc_ = true;
}

Runtime::~Runtime() {
  if (owns_slepc_) static_cast<void>(SlepcFinalize());
}

LogEvent::LogEvent(const char* name) {
  // Registering a name again returns the same event.
  check_petsc(PetscLogEventRegister(name, PETSC_OBJECT_CLASSID, &event_));
  check_petsc(PetscLogEventBegin(event_, nullptr, nullptr, nullptr, nullptr));
}

LogEvent::~LogEvent() {
  static_cast<void>(PetscLogEventEnd(event_, nullptr, nullptr, nullptr, nullptr));
}

}  // namespace sonde
