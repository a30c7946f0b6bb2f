#include "models/chip.h"
#include "parameters.h"
#include "support/error.h"
#include "support/file.h"
#include "toml.h"

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace tlasim::models {

namespace {

constexpr int64_t kFormat = 1;
constexpr size_t kMaxFileBytes = 1 << 20;
constexpr std::string_view kAscend950 =
#include "ascend950.inc"
    ;
constexpr std::string_view kAscend910B =
#include "ascend910b.inc"
    ;
constexpr std::array kArchs{isa::Arch::dav3510, isa::Arch::dav2201};

/// Reads the numbers of a table into a chip.
class Reader {
public:
  /// A bare number comes from `bareSource`; if that is empty, from where the one it replaces did.
  Reader(Chip &chip, std::string_view fileName, std::string_view bareSource)
      : chip(chip), bindings(bindingsOf(chip)), fileName(fileName), bareSource(bareSource) {}

  void read(const toml::table &table, std::initializer_list<std::string_view> skipped) {
    for (const auto &[key, node] : table)
      if (std::ranges::find(skipped, key.str()) == skipped.end())
        readNode(std::string(key.str()), node);
  }

  void readNode(const std::string &key, const toml::node &node) {
    if (auto binding = std::ranges::find(bindings, key, &Binding::key); binding != bindings.end())
      return readParameter(*binding, node);
    std::string prefix = key + ".";
    auto isBelow = [&](const Binding &binding) { return binding.key.starts_with(prefix); };
    if (std::ranges::none_of(bindings, isBelow))
      fail(node, fmt::format("unknown key '{}'; beside it may stand {}", key, siblingsOf(key)));
    if (!node.is_table())
      fail(node, fmt::format("'{}' must be a table of {}", key, siblingsOf(prefix)));
    for (const auto &[name, child] : *node.as_table())
      readNode(prefix + std::string(name.str()), child);
  }

private:
  void readParameter(const Binding &binding, const toml::node &node) {
    const toml::node *number = &node;
    if (const toml::table *table = node.as_table()) {
      number = table->get("value");
      chip.provenance[binding.key] = readProvenance(binding.key, *table);
    } else if (!bareSource.empty()) {
      chip.provenance[binding.key] = {Basis::assumed, std::string(bareSource)};
    }
    if (number == nullptr || !number->is_number())
      fail(node, fmt::format("'{}' must be a number", binding.key));
    double value = number->is_integer() ? static_cast<double>(number->as_integer()->get())
                                        : number->as_floating_point()->get();
    if (std::string objection = binding.objection(value); !objection.empty())
      fail(node, fmt::format("'{}' is {}, but must be {}", binding.key, value, objection));
    binding.set(value);
  }

  Provenance readProvenance(const std::string &key, const toml::table &table) const {
    for (const auto &[name, source] : table)
      if (auto basis = parseEnum<Basis>(name.str());
          basis && source.is_string() && table.size() == 2)
        return {*basis, source.as_string()->get()};
    fail(table, fmt::format("the table '{}' must hold 'value', and its source under one of {}", key,
                            enumInfo(Basis{}).choices()));
  }

  std::string siblingsOf(const std::string &key) const {
    std::string parent = key.substr(0, key.rfind('.') + 1);
    std::vector<std::string> names;
    for (const Binding &binding : bindings) {
      if (!binding.key.starts_with(parent))
        continue;
      std::string name = binding.key.substr(parent.size());
      name = name.substr(0, name.find('.'));
      if (std::ranges::find(names, name) == names.end())
        names.push_back(name);
    }
    if (names.empty())
      return siblingsOf(parent.substr(0, parent.size() - 1));
    return fmt::format("{}", fmt::join(names, ", "));
  }

  [[noreturn]] void fail(const toml::node &node, const std::string &message) const {
    if (fileName.empty())
      throw InputError("{}", message);
    throw InputError("{}:{}: {}", fileName, node.source().begin.line, message);
  }

  Chip &chip;
  std::vector<Binding> bindings;
  std::string_view fileName, bareSource;
};

/// The default part in full, and what sets the others apart from it.
struct Family {
  toml::table file;
  Chip first;

  Family(isa::Arch arch, std::string_view text) : file(toml::parse(text)) {
    first.name = file["name"].value_or("");
    first.arch = arch;
    Reader(first, first.name, {}).read(file, {"format", "name", "variants"});
  }

  template <class Visit> void forEachVariant(Visit visit) const {
    for (const toml::node &variant : *file["variants"].as_array())
      for (const toml::node &name : *variant.as_table()->get_as<toml::array>("names"))
        visit(name.as_string()->get(), *variant.as_table());
  }
};

/// Each is read when it is first needed.
const Family &family(isa::Arch arch) {
  if (arch == isa::Arch::dav2201) {
    static const Family ascend910B(arch, kAscend910B);
    return ascend910B;
  }
  static const Family ascend950(arch, kAscend950);
  return ascend950;
}

std::optional<Chip> findBuiltIn(const std::string &wanted) {
  for (isa::Arch arch : kArchs) {
    const Family &parts = family(arch);
    if (wanted == parts.first.name)
      return parts.first;
    std::optional<Chip> chip;
    parts.forEachVariant([&](const std::string &name, const toml::table &variant) {
      if (name != wanted)
        return;
      chip = parts.first;
      chip->name = name;
      Reader(*chip, name, {}).read(variant, {"names"});
    });
    if (chip)
      return chip;
  }
  return std::nullopt;
}

toml::table parseToml(std::string_view text, std::string_view fileName) {
  // The parser recurses once for each part of a dotted key, and never limits that.
  constexpr ptrdiff_t kMaxDots = 4096;
  if (std::ranges::count(text, '.') > kMaxDots)
    throw InputError("{}: not a chip file: it holds more than {} dots", fileName, kMaxDots);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error &error) {
    throw InputError("{}:{}: not a chip file: {}", fileName, error.source().begin.line,
                     error.description());
  }
}

std::string readText(const toml::table &file, std::string_view key, std::string_view fileName,
                     const std::string &otherwise) {
  if (file.contains(key) && !file[key].is_string())
    throw InputError("{}: '{}' must be a string", fileName, key);
  return file[key].value_or(otherwise);
}

} // namespace

Chip parseChip(std::string_view text, std::string_view fileName) {
  toml::table file = parseToml(text, fileName);
  int64_t format = file["format"].value_exact<int64_t>().value_or(0);
  if (format < 1)
    throw InputError("{}: a chip file starts with 'format = {}'", fileName, kFormat);
  if (format > kFormat)
    throw InputError("{}: 'format' is {}, newer than this release reads ({}); update tla-sim",
                     fileName, format, kFormat);

  std::string base = readText(file, "base", fileName, family(isa::Arch::dav3510).first.name);
  std::optional<Chip> chip = findBuiltIn(base);
  if (!chip)
    throw InputError("{}: 'base' is '{}', but must be one of {}", fileName, base,
                     fmt::join(builtInChipNames(), ", "));
  chip->name = readText(file, "name", fileName, std::filesystem::path(fileName).stem());
  Reader(*chip, fileName, fileName).read(file, {"format", "name", "base"});
  if (std::string objection = objectionTo(*chip); !objection.empty())
    throw InputError("{}: {}", fileName, objection);
  return *chip;
}

void overrideValues(Chip &chip, const std::vector<std::string> &settings) {
  for (const std::string &setting : settings) {
    size_t equals = setting.find('=');
    if (equals == std::string::npos)
      throw InputError("'{}' must have the form key=value, such as l2.mib=64", setting);
    std::string key = boost::trim_copy(setting.substr(0, equals));
    std::string text = boost::trim_copy(setting.substr(equals + 1));
    double value = 0;
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size())
      throw InputError("'{}' must be a number, not '{}'", key, text);
    Reader(chip, {}, "an override").readNode(key, toml::value<double>(value));
  }
  if (std::string objection = objectionTo(chip); !objection.empty())
    throw InputError("{}", objection);
}

Chip loadChip(const std::string &nameOrPath) {
  if (std::optional<Chip> chip = findBuiltIn(nameOrPath))
    return *chip;
  std::error_code ignored;
  if (nameOrPath.find_first_of("./") == std::string::npos &&
      !std::filesystem::exists(nameOrPath, ignored))
    throw InputError("unknown chip '{}': give a chip file or one of {}", nameOrPath,
                     fmt::join(builtInChipNames(), ", "));
  return parseChip(readFile(nameOrPath, kMaxFileBytes), nameOrPath);
}

const Chip &defaultChip(isa::Arch arch) { return family(arch).first; }

std::vector<std::string> builtInChipNames() {
  std::vector<std::string> names;
  for (isa::Arch arch : kArchs) {
    names.push_back(family(arch).first.name);
    family(arch).forEachVariant(
        [&](const std::string &name, const toml::table &) { names.push_back(name); });
  }
  return names;
}

} // namespace tlasim::models
