#include "hdf5_file.h"

#include "support/memory.h"

#include <zlib.h>

#include <algorithm>

#ifndef H5_HAVE_THREADSAFE
#error "launches on several threads need a thread-safe build of HDF5"
#endif

namespace tlasim::traces::hdf5 {

Handle prepareFileAccess() {
  requireRoomFor(kWorkingBytes);
  // After a damaged file, the library's exit handler prints errors or crashes.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // Files are replaced, never changed, so locks would only fail on network file systems.
  H5Pset_file_locking(access, false, true);
  return access;
}

std::string lastError() {
  std::string innermost;
  auto visit = [](unsigned depth, const H5E_error2_t *error, void *text) {
    if (depth == 0 && error->desc != nullptr)
      *static_cast<std::string *>(text) = error->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, visit, &innermost);
  return innermost.empty() ? "the HDF5 library gives no cause" : innermost;
}

int64_t checksum(std::span<const std::byte> bytes, const Poll &poll) {
  uLong crc = 0;
  for (size_t at = 0; at < bytes.size(); at += kPieceBytes) {
    crc = crc32_z(crc, reinterpret_cast<const Bytef *>(&bytes[at]),
                  std::min(kPieceBytes, bytes.size() - at));
    if (poll)
      poll();
  }
  return static_cast<int64_t>(crc);
}

} // namespace tlasim::traces::hdf5
