#pragma once

#include "support/enum.h"

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace tlasim::fuzz {

class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  int64_t bits() { return static_cast<int64_t>(engine()); }
  /// Zero if `end` is.
  int64_t below(uint64_t end) { return end == 0 ? 0 : static_cast<int64_t>(engine() % end); }
  bool oneIn(uint64_t count) { return below(count) == 0; }

  auto &among(auto &list) { return list[below(std::size(list))]; }
  template <class T> T oneOf(std::initializer_list<T> list) {
    return list.begin()[below(list.size())];
  }
  template <NamedEnum E> E anyOf() { return static_cast<E>(below(enumInfo(E{}).values.size())); }

private:
  std::mt19937_64 engine;
};

/// Changes that know no format.
class Mutation : public Random {
public:
  Mutation(uint64_t seed, std::span<const std::string> words) : Random(seed), words(words) {}

  /// One near it, a small one, or one at the edge of a range.
  int64_t number(int64_t old);
  /// libFuzzer's own changes.
  std::string bytes(std::string input);
  /// Changes a number, a word, a line or a bracket, or now and then bytes.
  std::string text(std::string input);

private:
  void changeNumber(std::string &text);
  void changeWord(std::string &text);
  void changeLine(std::string &text);
  void changeBracket(std::string &text);

  std::span<const std::string> words;
};

/// The spellings of these enumerations.
template <NamedEnum... E> void addSpellings(std::vector<std::string> &words) {
  for (const EnumInfo *info : {&enumInfo(E{})...})
    words.insert(words.end(), info->values.begin(), info->values.end());
}

} // namespace tlasim::fuzz
