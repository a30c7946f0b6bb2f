#include "support/enum.h"

#include <fmt/format.h>

#include <algorithm>

namespace tlasim {

EnumInfo::EnumInfo(std::string_view name, std::string_view commaSeparatedValues) : name(name) {
  std::string_view rest = commaSeparatedValues;
  for (size_t start = 0; (start = rest.find_first_not_of(", ")) != std::string_view::npos;) {
    rest.remove_prefix(start);
    values.push_back(rest.substr(0, rest.find(',')));
    rest.remove_prefix(values.back().size());
  }
}

std::optional<int64_t> EnumInfo::find(std::string_view spelling) const {
  auto found = std::find(values.begin(), values.end(), spelling);
  if (found == values.end())
    return std::nullopt;
  return found - values.begin();
}

std::string EnumInfo::choices() const { return fmt::format("{}", fmt::join(values, ", ")); }

} // namespace tlasim
