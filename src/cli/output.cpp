#include "cli/output.hpp"

#include <unistd.h>

#include <cerrno>
#include <sonde/parallel/error.hpp>

#include "io/attribute.hpp"

namespace sonde {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

void require_replaceable(const fs::path& path, const std::vector<fs::path>& inputs) {
  std::error_code ignored;
  for (const auto& input : inputs) {
    if (fs::equivalent(path, input, ignored)) {
      throw InputError("{}: is an input of this run; choose another output", path.string());
    }
  }
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {
    throw InputError("{}: is a folder or a device; name a file to write", path.string());
  }
}

/// Permission bits do not tell of a read-only mount, a quota or a full disk, so this writes.
void require_writable(const fs::path& path) {
  std::string probe = path.string() + ".ckpt.partial-XXXXXX";
  const int descriptor = mkstemp(probe.data());
  const bool written = descriptor >= 0 && ::write(descriptor, "\n", 1) == 1;
  const int cause = errno;
  if (descriptor >= 0) {
    close(descriptor);
    unlink(probe.c_str());
  }
  if (!written) {
    throw InputError("{}: cannot be written: {}", path.string(),
                     std::generic_category().message(cause));
  }
}

}  // namespace

Output::Output(Comm comm, fs::path path, const std::vector<fs::path>& inputs)
    : comm_(comm), path_(std::move(path)), checkpoint_(path_.string() + ".ckpt") {
  if (path_.empty()) throw InputError("name the file to write with -o OUT.h5");
  comm_.agree([&] {
    if (!comm_.is_root()) return;
    require_replaceable(path_, inputs);
    require_replaceable(checkpoint_, inputs);
  });
}

std::optional<Results> Output::finished(const std::string& fingerprint) const {
  if (!exists(path_)) return std::nullopt;
  std::string cause = "holds the results of another job or of other input";
  try {
    Results earlier = read_attributes(comm_, path_);
    if (text_attribute(earlier, "/", "fingerprint") == fingerprint) return earlier;
  } catch (const InputError&) {
    cause = "exists";
  }
  throw InputError("{}: {}; choose another output, or replace it with --force", path_.string(),
                   cause);
}

Checkpoint Output::saved(const std::string& fingerprint, bool force) const {
  if (!exists(checkpoint_)) return {fingerprint, {}};
  std::string cause = checkpoint_.string() + ": the checkpoint of another job or of other input";
  try {
    Checkpoint checkpoint = read_checkpoint(comm_, checkpoint_);
    if (checkpoint.fingerprint == fingerprint) return checkpoint;
  } catch (const InputError& error) {
    cause = error.what();
  }
  if (force) return {fingerprint, {}};
  throw InputError("{}; choose another output, or start afresh with --force", cause);
}

void Output::prepare() const {
  comm_.agree([&] {
    if (!comm_.is_root()) return;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(folder_of(path_), ignored)) {
      const auto name = entry.path().filename().string();
      for (const auto& target : {path_, checkpoint_}) {
        if (name.starts_with(target.filename().string() + ".partial-")) fs::remove(entry, ignored);
      }
    }
    require_writable(path_);
  });
}

void Output::remove_checkpoint() const {
  std::error_code ignored;
  if (comm_.is_root()) fs::remove(checkpoint_, ignored);
}

void Output::remove_own_checkpoint(const std::string& fingerprint) const {
  if (!saved(fingerprint, true).stages.empty()) remove_checkpoint();
}

bool Output::exists(const fs::path& path) const {
  std::error_code ignored;
  return comm_.any(comm_.is_root() && fs::exists(path, ignored));
}

}  // namespace sonde
