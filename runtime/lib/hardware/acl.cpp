#include "hardware/acl.h"

#include <dlfcn.h>

#include <cstdlib>

namespace tlasim::runtime::acl {
namespace {

constexpr const char *kLibraryName = "libascendcl.so";

/// By name first, which finds the copy that torch_npu may have loaded.
void *openAclLibrary() {
  constexpr int kMode = RTLD_NOW | RTLD_GLOBAL;
  void *handle = dlopen(kLibraryName, kMode);
  if (const char *home = std::getenv("ASCEND_HOME_PATH"); handle == nullptr && home != nullptr)
    handle = dlopen(fmt::format("{}/lib64/{}", home, kLibraryName).c_str(), kMode);
  if (handle == nullptr)
    throw DeviceError("{} cannot be loaded ({})", kLibraryName, dlerror());
  return handle;
}

template <class Signature> void lookUp(void *handle, Function<Signature> &function) {
  function.call = reinterpret_cast<Signature *>(dlsym(handle, function.name));
  if (function.call == nullptr)
    throw DeviceError("{} lacks {}, so it is too old", kLibraryName, function.name);
}

} // namespace

Library::Library() {
  void *handle = openAclLibrary();
#define TLASIM_LOOK_UP(name, ...) lookUp(handle, name);
  TLASIM_ACL_FUNCTIONS(TLASIM_LOOK_UP)
#undef TLASIM_LOOK_UP
}

std::string Library::describe(Status status) const {
  const char *recent = aclGetRecentErrMsg.call();
  std::string_view words = recent == nullptr ? "" : recent;
  words = words.substr(0, words.find_last_not_of(" \r\n") + 1);
  return fmt::format("ACL error {}{}{}", status, words.empty() ? "" : ": ", words);
}

void Library::fail(std::string_view call, Status status) const {
  throw DeviceError("{} failed with {}", call, describe(status));
}

void Releases::finish() {
  if (std::exception_ptr failure = runAll())
    std::rethrow_exception(failure);
}

std::exception_ptr Releases::runAll() noexcept {
  std::exception_ptr first;
  for (; !pending.empty(); pending.pop_back())
    try {
      pending.back()();
    } catch (...) {
      first = first ? first : std::current_exception();
    }
  return first;
}

} // namespace tlasim::runtime::acl
