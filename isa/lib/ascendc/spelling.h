#pragma once

#include "isa/kernel.h"

#include <optional>
#include <string>
#include <string_view>

/// Types, numbers and users' text, as Ascend C spells them.
namespace tlasim::isa::ascendc {

std::string_view typeName(DType type);
/// Such as `__ubuf__`.
std::string_view addressSpace(Memory memory);
/// The integer type of the same width.
DType integerOf(DType type, bool isSigned);

/// The bits of a register.
std::string literal(int64_t value);
/// Letters, digits and single underscores, starting with a letter.
std::string identifier(std::string_view name);
/// Text that cannot leave a `//` comment.
std::string commentText(std::string_view text);

/// The name of the `asc_*` function, if there is one.
std::optional<std::string> castFunction(DType to, DType from, Rounding rounding, bool saturate,
                                        int64_t slot);

/// The arguments of a `printf` that prints as `print` does with these values.
std::string printfArguments(std::string_view format, const std::vector<std::string> &values);

/// A float of any width, as an expression of type `float`, given one of its bits.
std::string widened(DType type, const std::string &bits);

} // namespace tlasim::isa::ascendc
