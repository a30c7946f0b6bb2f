#include "isa/recipe.h"

#include "support/error.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <new>
#include <sstream>

namespace tlasim::isa {
namespace {

constexpr std::string_view kRecipeMark = "\033recipe ";
constexpr uLong kMaxRecipeBytes = uLong{256} << 20;
constexpr uLong kBestDeflateRatio = 1032;

} // namespace

void addRecipe(Kernel &kernel, const Recipe &recipe) {
  std::string plain = fmt::format("{}", fmt::join(recipe.flags, " "));
  plain.append(1, '\0').append(recipe.fileName).append(1, '\0').append(recipe.text);
  uLong size = compressBound(plain.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef *>(packed.data()), &size,
                reinterpret_cast<const Bytef *>(plain.data()), plain.size(), Z_BEST_SPEED) != Z_OK)
    throw std::bad_alloc();
  packed.resize(size);
  if (hasRecipe(kernel))
    kernel.texts.pop_back();
  kernel.texts.push_back(fmt::format("{}{} {}", kRecipeMark, plain.size(), packed));
}

bool hasRecipe(const Kernel &kernel) {
  // No instruction names it, whereas a `print` may have any text.
  auto namesLastText = [&](const Instruction &instruction) {
    return (instruction.opcode == Opcode::Print || instruction.opcode == Opcode::CallExtern) &&
           instruction.operands.front().value == std::ssize(kernel.texts) - 1;
  };
  return !kernel.texts.empty() && kernel.texts.back().starts_with(kRecipeMark) &&
         std::ranges::none_of(kernel.functions, [&](const Function &function) {
           return std::ranges::any_of(function.code, namesLastText);
         });
}

Recipe recipeOf(const Kernel &kernel) {
  if (!hasRecipe(kernel))
    throw InputError("kernel '{}' cannot be watched, since its binary lacks the TLA that it was "
                     "compiled from, as one from assembly does; use one from --capture, "
                     "compiled.save(path) or tla-compile kernel.mlir",
                     kernel.name);
  std::string_view kept = std::string_view(kernel.texts.back()).substr(kRecipeMark.size());
  uLong size = 0;
  kept.remove_prefix(std::from_chars(kept.data(), kept.data() + kept.size(), size).ptr -
                     kept.data());
  std::string plain(size <= std::min(kMaxRecipeBytes, kBestDeflateRatio * kept.size()) ? size : 0,
                    '\0');
  size = plain.size();
  bool isWhole =
      kept.starts_with(' ') &&
      uncompress(reinterpret_cast<Bytef *>(plain.data()), &size,
                 reinterpret_cast<const Bytef *>(kept.data() + 1), kept.size() - 1) == Z_OK &&
      size == plain.size();
  size_t flagsEnd = plain.find('\0'), nameEnd = plain.find('\0', flagsEnd + 1);
  if (!isWhole || nameEnd == std::string::npos)
    throw InputError("the TLA that kernel '{}' carries is damaged", kernel.name);
  Recipe recipe{{}, plain.substr(nameEnd + 1), plain.substr(flagsEnd + 1, nameEnd - flagsEnd - 1)};
  std::istringstream flags(plain.substr(0, flagsEnd));
  for (std::string flag; flags >> flag;)
    recipe.flags.push_back(flag);
  return recipe;
}

} // namespace tlasim::isa
