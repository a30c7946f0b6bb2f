#pragma once

#include "runtime/board.h"

#include <cstddef>
#include <cstdint>
#include <functional>

/// The part of the vendor's ACL that we call, declared here so that building needs no CANN.
namespace tlasim::runtime::acl {

using Status = int;
using Stream = void *;
using Event = void *;

enum MallocPolicy { kHugePagesFirst = 0 };
enum CopyKind { kToDevice = 1, kToHost = 2 };
enum DeviceAttribute { kCubeCores = 102 };
enum ErrorLevel { kOfThread = 0 };

constexpr uint32_t kTimelineEvent = 8;

constexpr Status kSuccess = 0, kAlreadyInitialized = 100002, kNoContext = 107002;
constexpr Status kCubeTimeout = 507014, kCubeFault = 507015;
constexpr Status kVectorTimeout = 507034, kVectorFault = 507035, kStreamTimeout = 507046;

#define TLASIM_ACL_FUNCTIONS(F)                                                                    \
  F(aclInit, Status(const char *configPath))                                                       \
  F(aclFinalize, Status())                                                                         \
  F(aclGetRecentErrMsg, const char *())                                                            \
  F(aclrtGetLastError, Status(ErrorLevel))                                                         \
  F(aclrtGetDeviceCount, Status(uint32_t *))                                                       \
  F(aclrtGetDevice, Status(int32_t *))                                                             \
  F(aclrtSetDevice, Status(int32_t))                                                               \
  F(aclrtResetDevice, Status(int32_t))                                                             \
  F(aclrtGetSocName, const char *())                                                               \
  F(aclrtGetDeviceInfo, Status(uint32_t, DeviceAttribute, int64_t *))                              \
  F(aclrtGetHardwareSyncAddr, Status(void **))                                                     \
  F(aclrtCreateStream, Status(Stream *))                                                           \
  F(aclrtSynchronizeStreamWithTimeout, Status(Stream, int32_t milliseconds))                       \
  F(aclrtStreamAbort, Status(Stream))                                                              \
  F(aclrtDestroyStream, Status(Stream))                                                            \
  F(aclrtDestroyStreamForce, Status(Stream))                                                       \
  F(aclrtMalloc, Status(void **, size_t, MallocPolicy))                                            \
  F(aclrtFree, Status(void *))                                                                     \
  F(aclrtMemcpy, Status(void *to, size_t room, const void *from, size_t bytes, CopyKind))          \
  F(aclrtCreateEventWithFlag, Status(Event *, uint32_t))                                           \
  F(aclrtRecordEvent, Status(Event, Stream))                                                       \
  F(aclrtEventElapsedTime, Status(float *milliseconds, Event start, Event end))                    \
  F(aclrtDestroyEvent, Status(Event))

/// A function of the library, which knows its name for errors.
template <class Signature> struct Function {
  const char *name;
  Signature *call = nullptr;
};

/// libascendcl.so. It stays loaded, since it leaves threads and exit handlers behind.
class Library {
public:
  /// Throws DeviceError.
  Library();

  /// Calls a function, and throws DeviceError unless it succeeds.
  template <class Signature, class... Args>
  void check(const Function<Signature> &function, Args... args) const {
    if (Status status = function.call(args...); status != kSuccess)
      fail(function.name, status);
  }
  [[noreturn]] void fail(std::string_view call, Status status) const;
  /// The status with ACL's own words for it.
  std::string describe(Status status) const;

#define TLASIM_DECLARE(name, ...) Function<__VA_ARGS__> name{#name};
  TLASIM_ACL_FUNCTIONS(TLASIM_DECLARE)
#undef TLASIM_DECLARE
};

/// Undoes steps in reverse order. One that fails does not keep the others from running.
class Releases {
public:
  Releases() = default;
  Releases(const Releases &) = delete;
  /// Reports nothing, since an earlier error is on its way.
  ~Releases() { runAll(); }

  void add(std::function<void()> release) { pending.push_back(std::move(release)); }
  /// Throws the first failure.
  void finish();

private:
  std::exception_ptr runAll() noexcept;

  std::vector<std::function<void()>> pending;
};

} // namespace tlasim::runtime::acl
