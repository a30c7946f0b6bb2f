#include "compiler/options.h"

#include "isa/platform.h"
#include "support/error.h"

#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>

namespace tlasim::compiler {

namespace po = boost::program_options;

namespace {

template <NamedEnum E> void readChoice(const po::variables_map &given, const char *flag, E &value) {
  if (!given.contains(flag))
    return;
  const auto &word = given[flag].as<std::string>();
  std::optional<E> chosen = parseEnum<E>(word);
  if (!chosen)
    throw InputError("--{} is '{}', but must be one of {}", flag, word, enumInfo(value).choices());
  value = *chosen;
}

} // namespace

void describeOptions(po::options_description &description) {
  auto add = description.add_options();
  add("npu-arch", po::value<std::string>()->value_name("N"),
      "the target: 3510 (Ascend 950) or 2201 (Ascend 910B)");
  add("planner", po::value<std::string>()->value_name("P"),
      "how allocations get their addresses: linear (the default), reuse or packed");
  add("verify", po::value<std::string>()->value_name("LEVEL"),
      "what checks the IR after each pass: none, basic (the default) or roundtrip");
  add("cce-disable-asc-reserved-ubuf", "use the UB that the vendor's runtime keeps by default");
  add("cce-disable-vf-stack-reserved-ubuf", "use the UB that is kept for spilled registers");
  add("platform", po::value<std::string>()->value_name("P"),
      "the target by name: a5sim, a5, a2a3sim or a2a3; wins over --npu-arch");
}

Options readOptions(const po::variables_map &given) {
  Options options;
  if (given.contains("npu-arch")) {
    std::string_view number = given["npu-arch"].as<std::string>();
    number.remove_prefix(number.starts_with("dav-") ? 4 : 0);
    std::optional<isa::Arch> arch = parseEnum<isa::Arch>(fmt::format("dav{}", number));
    if (!arch)
      throw InputError("--npu-arch {} is not supported; expected 3510 or 2201", number);
    options.arch = *arch;
  }
  readChoice(given, "planner", options.planner);
  readChoice(given, "verify", options.verification);
  options.reserveRuntimeUb = !given.contains("cce-disable-asc-reserved-ubuf");
  options.reserveStackUb = !given.contains("cce-disable-vf-stack-reserved-ubuf");
  if (given.contains("platform"))
    options.arch = archOf(isa::platformNamed(given["platform"].as<std::string>()));
  return options;
}

Options parseOptions(const std::vector<std::string> &flags) {
  po::options_description description;
  describeOptions(description);
  po::variables_map given;
  try {
    int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    po::parsed_options parsed =
        po::command_line_parser(flags).options(description).style(style).run();
    for (const po::option &option : parsed.options)
      if (option.position_key >= 0)
        throw po::unknown_option(option.original_tokens.front());
    po::store(parsed, given);
  } catch (const po::error &error) {
    throw InputError("{}", error.what());
  }
  return readOptions(given);
}

std::vector<std::string> flagsOf(const Options &options) {
  auto [arch, reserveRuntimeUb, reserveStackUb, planner, verification] = options;
  std::vector<std::string> flags{fmt::format("--npu-arch={}", isa::archNumber(arch)),
                                 fmt::format("--planner={}", nameOf(planner)),
                                 fmt::format("--verify={}", nameOf(verification))};
  if (!reserveRuntimeUb)
    flags.emplace_back("--cce-disable-asc-reserved-ubuf");
  if (!reserveStackUb)
    flags.emplace_back("--cce-disable-vf-stack-reserved-ubuf");
  return flags;
}

} // namespace tlasim::compiler
