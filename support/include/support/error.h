#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace tlasim {

enum class ExitStatus { Fine = 0, KernelAtFault = 1, BadInput = 2, MissingDevice = 3 };

/// A failure whose message is meant for the user, with the exit status that a command gives it.
class Error : public std::runtime_error {
public:
  Error(ExitStatus status, const std::string &message)
      : std::runtime_error(message), status(status) {}

  ExitStatus status;
};

/// Bad usage, or a file that cannot be read or written.
class InputError : public Error {
public:
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> format, Args &&...args)
      : Error(ExitStatus::BadInput, fmt::format(format, std::forward<Args>(args)...)) {}
};

} // namespace tlasim
