#pragma once
#include <filesystem>
#include <sonde/parallel/comm.hpp>
#include <span>
#include <string>

namespace sonde {

/// An open file or folder. Each failure is an InputError that names it.
class File {
 public:
  /// Opens a regular file to read.
  explicit File(const std::filesystem::path& path);
  /// Takes the flags of open(2).
  File(const std::filesystem::path& path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Index size() const;
  void read(Index offset, std::span<char> out) const;
  /// The first `most` bytes, or all if there are fewer.
  [[nodiscard]] std::string head(Index most) const;
  /// Throws if the file holds fewer than `bytes`.
  void require_size(Index bytes) const;
  void sync() const;

 private:
  std::string name_;
  int descriptor_;
};

/// A file that is written beside its target, and takes the target's place only when it is whole.
class StagedFile {
 public:
  /// Also removes what killed runs staged for the same target.
  explicit StagedFile(const std::filesystem::path& target);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Claims disk space, so that a full disk is found before a library writes to it.
  void reserve(Index bytes) const;
  /// Syncs and renames.
  void commit() const;

 private:
  void check(int error) const;

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path path_;
};

}  // namespace sonde
