#include "hdf5_output.h"

#include <fcntl.h>
#include <unistd.h>
#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <algorithm>
#include <cerrno>
#include <limits>
#include <new>
#include <utility>

namespace tlasim::traces::hdf5 {
namespace {

struct DriverFile : H5FD_t {
  Output *output;
  haddr_t allocated, written;
};

DriverFile &own(H5FD_t *file) { return *static_cast<DriverFile *>(file); }
const DriverFile &own(const H5FD_t *file) { return *static_cast<const DriverFile *>(file); }

H5FD_class_t describeDriver() {
  H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
  driver.version = H5FD_CLASS_VERSION;
  driver.value = H5_VFD_RESERVED;
#endif
  driver.name = "tlasim";
  driver.maxaddr = std::numeric_limits<off_t>::max();
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(void *);
  driver.open = [](const char *, unsigned, hid_t access, haddr_t) -> H5FD_t * {
    return new (std::nothrow)
        DriverFile{{}, *static_cast<Output *const *>(H5Pget_driver_info(access))};
  };
  driver.close = [](H5FD_t *file) {
    delete &own(file);
    return herr_t{0};
  };
  driver.query = [](const H5FD_t *, unsigned long *flags) {
    *flags = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_DATA_SIEVE |
             H5FD_FEAT_AGGREGATE_SMALLDATA;
    return herr_t{0};
  };
  driver.get_eoa = [](const H5FD_t *file, H5FD_mem_t) { return own(file).allocated; };
  driver.set_eoa = [](H5FD_t *file, H5FD_mem_t, haddr_t end) {
    own(file).allocated = end;
    return herr_t{0};
  };
  driver.get_eof = [](const H5FD_t *file, H5FD_mem_t) { return own(file).written; };
  driver.read = [](H5FD_t *file, H5FD_mem_t, hid_t, haddr_t at, size_t bytes, void *target) {
    own(file).output->read(at, {static_cast<std::byte *>(target), bytes});
    return herr_t{0};
  };
  driver.write = [](H5FD_t *file, H5FD_mem_t, hid_t, haddr_t at, size_t bytes, const void *source) {
    own(file).output->write(at, {static_cast<const std::byte *>(source), bytes});
    own(file).written = std::max<haddr_t>(own(file).written, at + bytes);
    return herr_t{0};
  };
  driver.truncate = [](H5FD_t *file, hid_t, hbool_t) {
    own(file).output->resize(own(file).written = own(file).allocated);
    return herr_t{0};
  };
  const H5FD_mem_t freeLists[] = H5FD_FLMAP_DICHOTOMY;
  std::ranges::copy(freeLists, driver.fl_map);
  return driver;
}

} // namespace

Output::Output(const std::filesystem::path &path)
    : descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC)) {
  error = descriptor < 0 ? errno : 0;
}

herr_t Output::serve(hid_t access) {
  static const hid_t driver = [] {
    H5FD_class_t described = describeDriver();
    return H5FDregister(&described);
  }();
  Output *self = this;
  return H5Pset_driver(access, driver, static_cast<const void *>(&self));
}

void Output::write(haddr_t offset, std::span<const std::byte> bytes) {
  for (size_t done = 0; error == 0 && done < bytes.size();) {
    ssize_t count =
        pwrite(descriptor, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count >= 0)
      done += count;
    else if (errno != EINTR)
      error = errno;
  }
}

void Output::read(haddr_t offset, std::span<std::byte> bytes) const {
  ssize_t count = pread(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  std::ranges::fill(bytes.subspan(std::max<ssize_t>(count, 0)), std::byte{});
}

void Output::resize(haddr_t bytes) {
  if (error == 0 && ftruncate(descriptor, static_cast<off_t>(bytes)) != 0)
    error = errno;
}

void Output::close() {
  if (descriptor >= 0 && ::close(std::exchange(descriptor, -1)) != 0 && error == 0)
    error = errno;
}

} // namespace tlasim::traces::hdf5
