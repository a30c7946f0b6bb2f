#pragma once

#include "runtime/device.h"

#include <optional>

/// A real chip, through CANN. docs/hardware.md has the calls and their order.
namespace tlasim::runtime {

/// CANN or the board is missing, or failed.
class DeviceError : public Error {
public:
  template <class... Args>
  explicit DeviceError(fmt::format_string<Args...> format, Args &&...args)
      : Error(ExitStatus::MissingDevice, fmt::format(format, std::forward<Args>(args)...)) {}
};

struct BoardOptions {
  static constexpr double kDefaultTimeout = 60;

  int device = 0;
  /// The caller's stream, where 0 is ACL's default one. Without it a launch makes its own.
  std::optional<uintptr_t> stream;
  /// By argument: its `data` is the board's memory, and is used in place. May be short.
  std::vector<bool> onDevice;
  double timeoutSeconds = kDefaultTimeout;
  /// Runs, each from the host's inputs. The time is the least.
  int runs = 1;
};

/// Throws InputError for a timeout or a number of runs that is out of range.
void checkBoardOptions(const BoardOptions &options);

/// The process's hold on CANN. Keep one: older releases cannot start again once they have ended.
class Board {
public:
  /// Throws DeviceError, naming all that is missing.
  explicit Board(int device);
  Board(const Board &) = delete;
  ~Board();

  /// Releases everything, and throws DeviceError if any of that failed.
  void close();

  /// Such as "Ascend950PR_9589".
  const std::string &name() const;
  isa::Arch arch() const;
  int64_t cubeCores() const;
  /// Throws DeviceError if the kernel is for the other generation.
  void checkRuns(const isa::Kernel &kernel) const;

  /// Its `run` throws DeviceError, or for a kernel that does not build, hangs or faults, an Error
  /// that blames the kernel. The result has only a chip and a time.
  std::unique_ptr<Device> device(BoardOptions options);

  /// The launch with copies of the tensors that are on the device.
  Launch copyToHost(const Launch &launch, const BoardOptions &options,
                    traces::TensorStorage &storage);

  struct State;

private:
  std::unique_ptr<State> state;
};

} // namespace tlasim::runtime
