#include "io/file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>
#include <sonde/parallel/error.hpp>
#include <sonde/parallel/limits.hpp>
#include <system_error>

namespace sonde {
namespace {

namespace fs = std::filesystem;

std::string error_text(int error) { return std::generic_category().message(error); }

}  // namespace

// O_NONBLOCK keeps a pipe with no writer from hanging the run.
File::File(const fs::path& path) : File(path, O_RDONLY | O_NONBLOCK) {
  if (!fs::is_regular_file(path)) {
    throw InputError("{}: expected a file, found a {}", name_,
                     fs::is_directory(path) ? "folder" : "pipe or device");
  }
}

File::File(const fs::path& path, int flags)
    : name_(path.string()), descriptor_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw InputError("{}: cannot open: {}", name_, error_text(errno));
}

File::~File() { ::close(descriptor_); }

Index File::size() const { return ::lseek(descriptor_, 0, SEEK_END); }

void File::read(Index offset, std::span<char> out) const {
  while (!out.empty()) {
    const ssize_t count = ::pread(descriptor_, out.data(), out.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) {
      throw InputError("{}: cannot read: {}", name_,
                       count == 0 ? "the file is truncated" : error_text(errno));
    }
    offset += count;
    out = out.subspan(count);
  }
}

std::string File::head(Index most) const {
  std::string bytes(std::min(most, size()), '\0');
  read(0, bytes);
  return bytes;
}

void File::require_size(Index bytes) const {
  if (size() < bytes) {
    throw InputError("{}: the file is truncated: its header promises {} bytes, and it has {}",
                     name_, bytes, size());
  }
}

void File::sync() const {
  // EINVAL: this file system has no way to sync a folder.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) {
    throw InputError("{}: cannot write: {}", name_, error_text(errno));
  }
}

StagedFile::StagedFile(const fs::path& target) : name_(target.string()) {
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(target), error);
  check(error.value());
  if (fs::exists(target_, error) && !fs::is_regular_file(target_, error)) {
    throw InputError("{}: cannot write: it exists, and is not a regular file", name_);
  }
  const auto staged_name = [&](unsigned tag) {
    return fmt::format("{}.partial-{:08x}", target_.filename().string(), tag);
  };
  // A name of its own keeps two runs with one target from mixing their bytes.
  const std::string own = staged_name(std::random_device()());
  const std::string prefix = own.substr(0, own.rfind('-') + 1);
  for (const auto& entry : fs::directory_iterator(target_.parent_path(), error)) {
    const std::string other = entry.path().filename().string();
    if (other.size() == own.size() && other.starts_with(prefix)) fs::remove(entry.path(), error);
  }
  path_ = target_.parent_path() / own;
  const int descriptor = ::creat(path_.c_str(), 0666);
  check(descriptor < 0 ? errno : 0);
  ::close(descriptor);
}

StagedFile::~StagedFile() {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

void StagedFile::reserve(Index bytes) const {
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  const File file(path_, O_WRONLY);
  int error = static_cast<rlim_t>(bytes) > limit.rlim_cur ? EFBIG : 0;
  if (error == 0 && ::fallocate(file.descriptor(), 0, 0, bytes) != 0) error = errno;
  if (error == EOPNOTSUPP) {
    error = fs::space(path_).available < static_cast<std::uintmax_t>(bytes) ? ENOSPC : 0;
  }
  if (error != 0) {
    throw InputError("{}: cannot write {}: {}", name_, format_bytes(static_cast<double>(bytes)),
                     error_text(error));
  }
}

void StagedFile::commit() const {
  File(path_, O_WRONLY).sync();
  check(std::rename(path_.c_str(), target_.c_str()) != 0 ? errno : 0);
  File(target_.parent_path(), O_RDONLY).sync();
}

void StagedFile::check(int error) const {
  if (error != 0) throw InputError("{}: cannot write: {}", name_, error_text(error));
}

}  // namespace sonde
