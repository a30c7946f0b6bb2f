#pragma once

#include <hdf5.h>

#include <cstddef>
#include <filesystem>
#include <span>

namespace tlasim::traces::hdf5 {

/// A file that HDF5 writes through a driver of ours, which hides failures from it. After one, the
/// library cannot close the file, and may crash later.
class Output {
public:
  /// The file exists, and is empty.
  explicit Output(const std::filesystem::path &path);
  Output(const Output &) = delete;
  ~Output() { close(); }

  /// Has files that are created with these properties go here. Negative if that fails.
  herr_t serve(hid_t access);

  void write(haddr_t offset, std::span<const std::byte> bytes);
  void read(haddr_t offset, std::span<std::byte> bytes) const;
  void resize(haddr_t bytes);
  void close();

  /// The errno of the first failure, or 0. Nothing is written after it.
  int error = 0;

private:
  int descriptor;
};

} // namespace tlasim::traces::hdf5
