#include "support/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <new>

namespace tlasim {

int64_t hostMemoryBytes() {
  static const int64_t bytes = [] {
    int64_t least = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    for (const char *path :
         {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"})
      if (int64_t limit = 0; std::ifstream(path) >> limit)
        least = std::min(least, limit);
    return least;
  }();
  return bytes;
}

bool hasRoomFor(size_t bytes) {
  auto isCapped = [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  };
  if (!isCapped(RLIMIT_AS) && !isCapped(RLIMIT_DATA))
    return true;
  void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start != MAP_FAILED && munmap(start, bytes) == 0;
}

void requireRoomFor(size_t bytes) {
  if (!hasRoomFor(bytes))
    throw std::bad_alloc();
}

} // namespace tlasim
