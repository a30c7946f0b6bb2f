#include "describe.h"

#include "runtime/passed_arguments.h"

#include <fmt/format.h>

namespace tlasim::runtime {

std::string describeNumbers(std::span<const int64_t> numbers) {
  std::vector<std::string> texts;
  for (int64_t number : numbers)
    texts.push_back(number == isa::kDynamic ? "?" : std::to_string(number));
  return fmt::format("({}{})", fmt::join(texts, ", "), texts.size() == 1 ? "," : "");
}

std::string describeArguments(const isa::Kernel &kernel) {
  std::vector<std::string_view> names;
  names.reserve(kernel.arguments.size());
  for (const isa::Argument &argument : passedArguments(kernel))
    names.push_back(argument.name);
  if (names.empty())
    return fmt::format("kernel '{}' takes no arguments", kernel.name);
  return fmt::format("kernel '{}' takes {} argument{} ({})", kernel.name, names.size(),
                     names.size() == 1 ? "" : "s", fmt::join(names, ", "));
}

} // namespace tlasim::runtime
