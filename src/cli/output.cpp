#include "cli/output.hpp"

#include "io/attribute.hpp"
#include "io/file.hpp"
#include "io/xdmf.hpp"

namespace sonde {
namespace {

namespace fs = std::filesystem;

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

[[noreturn]] void refuse_to_replace(const fs::path& path, const std::string& cause) {
  throw InputError("{}: {}; choose another output, or replace it with --force", path.string(),
                   cause);
}

}  // namespace

Output::Output(Comm comm, const Arguments& arguments, const std::vector<fs::path>& inputs)
    : comm_(comm),
      force_(arguments.force),
      path_(arguments.output),
      checkpoint_(path_.string() + ".ckpt"),
      xdmf_(arguments.xdmf ? xdmf_path(path_) : "") {
  if (path_.empty()) throw InputError("name the file to write with -o OUT.h5");
  if (xdmf_ == path_) throw InputError("{}: -o names the HDF5 file, not the XDMF", path_.string());
  comm_.agree([&] {
    if (!comm_.is_root()) return;
    for (const auto& path : {path_, checkpoint_, xdmf_}) require_replaceable(path, inputs);
  });
}

std::optional<Results> Output::finished(const std::string& fingerprint) const {
  if (force_) return std::nullopt;
  if (!exists(path_)) {
    if (exists(xdmf_)) refuse_to_replace(xdmf_, "exists");
    return std::nullopt;
  }
  Results earlier;
  try {
    earlier = read_attributes(comm_, path_);
  } catch (const InputError&) {
    refuse_to_replace(path_, "exists");
  }
  if (text_attribute(earlier, "/", "fingerprint") != fingerprint) {
    refuse_to_replace(path_, "holds the results of another job or of other input");
  }
  if (!xdmf_.empty() && !exists(xdmf_)) return std::nullopt;
  // The run may have been killed just before it removed its checkpoint.
  if (own_checkpoint(fingerprint)) remove_checkpoint();
  return earlier;
}

Checkpoint Output::saved(const std::string& fingerprint) const {
  if (auto checkpoint = own_checkpoint(fingerprint)) return std::move(*checkpoint);
  if (!force_ && exists(checkpoint_)) {
    refuse_to_replace(checkpoint_,
                      "is the checkpoint of another job, other input or another release, "
                      "or is damaged");
  }
  return {fingerprint, {}};
}

void Output::require_writable() const {
  // Permission bits do not tell of a read-only mount, a quota or a full disk.
  comm_.agree([&] {
    if (!comm_.is_root()) return;
    for (const auto& path : {path_, checkpoint_}) StagedFile(path).reserve(1);
  });
}

void Output::write(Results& results) const {
  if (!xdmf_.empty()) add_xdmf_points(results);
  write_results(comm_, path_, results);
  if (!xdmf_.empty()) write_xdmf(comm_, path_, results);
  remove_checkpoint();
}

bool Output::exists(const fs::path& path) const {
  std::error_code ignored;
  return comm_.any(comm_.is_root() && fs::exists(path, ignored));
}

std::optional<Checkpoint> Output::own_checkpoint(const std::string& fingerprint) const {
  if (!exists(checkpoint_)) return std::nullopt;
  try {
    Checkpoint checkpoint = read_checkpoint(comm_, checkpoint_);
    if (checkpoint.fingerprint != fingerprint) return std::nullopt;
    return checkpoint;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void Output::remove_checkpoint() const {
  std::error_code ignored;
  if (comm_.is_root()) fs::remove(checkpoint_, ignored);
}

}  // namespace sonde
