#pragma once

#include "chip/operation.h"

#include <cmath>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace tlasim::sim {

/// Goes with each byte of a NaN or an infinity, and names the one occasion and lane that made it.
/// It is odd, or zero for none. It means nothing while the value is finite.
using Tag = uint32_t;

/// A float, as an operand of something that may not be finite.
struct Tagged {
  double value = 0;
  Tag tag = 0;
};

/// A line, or an argument of the launch.
struct Birthplace {
  static constexpr int64_t kNoArgument = -1;

  isa::LocationId location = isa::kNoLocation;
  int64_t argument = kNoArgument;

  auto operator<=>(const Birthplace &) const = default;
};

struct Birth {
  /// Such as "-inf - -inf", and " in lane 3".
  std::string formula, place;
  Occasion occasion;
  /// As it was made. An infinity may change its sign on its way to an output.
  double value = 0;
  /// The infinities among the operands of a NaN.
  std::vector<Tagged> causes;
};

/// Numbers the NaNs and infinities of one replay as they are made. Most never reach an output, so
/// it describes only the first few thousand, and those that an earlier replay has shown to matter.
class Births {
public:
  /// What is running.
  struct Scene {
    isa::LocationId location = isa::kNoLocation;
    Occasion occasion;
    /// Null outside a vector function.
    const Interpreter *function = nullptr;
  };

  Births(const isa::Kernel &kernel, const std::set<Tag> &wanted) : kernel(kernel), wanted(wanted) {}

  /// `describe` gives the formula and the place in the instruction. Mere bits have the value 0.
  template <class F> Tag add(double value, F describe, std::span<const Tagged> operands = {}) {
    Tag tag = take({scene.location}, 1);
    if (shouldDescribe(tag))
      keep(tag, value, describe(), operands);
    return tag;
  }

  /// The tag of a result: that of an operand that was such a value already, or else a new one. Of
  /// several it takes the oldest; but if it `picks` an infinity, as a maximum does, the newest.
  template <class F>
  Tag derive(double result, std::span<const Tagged> operands, F describe, bool picks = false) {
    if (std::isfinite(result))
      return 0;
    Tag inherited = inherit(result, operands, picks);
    return inherited != 0 ? inherited : add(result, describe, operands);
  }

  /// For a scalar that fills lanes or bytes; zero if it cannot be read as a NaN or an infinity.
  Tag constant(isa::DType type, uint64_t bits);

  /// The tag of an argument's first element. Each next element's is kStep more.
  Tag addArgument(int64_t argument, int64_t elements) {
    return take({.argument = argument}, elements);
  }
  void addScalarArgument(int64_t argument) { scalarArguments[argument] = addArgument(argument, 1); }
  Tag ofScalarArgument(int64_t argument) const {
    auto found = scalarArguments.find(argument);
    return found != scalarArguments.end() ? found->second : 0;
  }

  Birthplace placeOf(Tag tag) const;
  /// The element, for the tag of an argument.
  int64_t turnOf(Tag tag) const;
  /// Null unless it was described.
  const Birth *find(Tag tag) const;

  Scene scene;

  static constexpr Tag kStep = 2;
  /// Clear in the tag of an integer constant, so that a float's wins where bitwise logic joins
  /// them.
  static constexpr Tag kOfFloat = Tag{1} << 31;

private:
  struct Stretch {
    Tag first;
    Birthplace place;
  };

  static Tag inherit(double result, std::span<const Tagged> operands, bool picks);
  Tag take(const Birthplace &place, int64_t count);
  const Stretch *stretchOf(Tag tag) const;
  bool shouldDescribe(Tag tag);
  void keep(Tag tag, double value, Birth birth, std::span<const Tagged> operands);

  const isa::Kernel &kernel;
  const std::set<Tag> &wanted;
  std::vector<Stretch> stretches;
  std::map<int64_t, Tag> scalarArguments;
  int64_t next = 1;
  std::unordered_map<Tag, Birth> described;
  /// By location, from kNoLocation on.
  std::vector<int32_t> describedAt;
};

/// As findings show a float.
std::string formatNumber(double number);

/// Such as "1 / 0" or "exp(100)", for a scalar, register or UB instruction.
std::string formulaOf(isa::Opcode opcode, isa::DType result, std::span<const Tagged> operands);

/// Whether the instruction is a minimum or a maximum.
bool picksAnOperand(isa::Opcode opcode);

} // namespace tlasim::sim
