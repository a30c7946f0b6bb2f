#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tlasim {

/// The spellings of an enumeration's values, in order.
class EnumInfo {
public:
  EnumInfo(std::string_view name, std::string_view commaSeparatedValues);

  std::optional<int64_t> find(std::string_view spelling) const;
  /// All spellings, for an error message.
  std::string choices() const;

  std::string_view name;
  std::vector<std::string_view> values;
};

/// Declares an enumeration whose values print and parse as they are spelled here.
/// Files store the numbers, so only append to one that reaches a file.
#define TLASIM_ENUM(Name, ...)                                                                     \
  enum class Name : uint8_t { __VA_ARGS__ };                                                       \
  inline const ::tlasim::EnumInfo &enumInfo(Name) {                                                \
    static const ::tlasim::EnumInfo info(#Name, #__VA_ARGS__);                                     \
    return info;                                                                                   \
  }

template <class E>
concept NamedEnum = requires(E value) { enumInfo(value); };

template <NamedEnum E> std::string_view nameOf(E value) {
  return enumInfo(value).values[static_cast<size_t>(value)];
}

template <NamedEnum E> std::optional<E> parseEnum(std::string_view spelling) {
  if (auto index = enumInfo(E{}).find(spelling))
    return static_cast<E>(*index);
  return std::nullopt;
}

} // namespace tlasim
