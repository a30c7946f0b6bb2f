#pragma once

#include "isa/types.h"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/variables_map.hpp>

#include <string>
#include <vector>

namespace tlasim::compiler {

/// How allocations get their addresses; docs/memory.md compares them.
TLASIM_ENUM(Planner, linear, reuse, packed)
/// What follows each pass: nothing, the verifier, or also printing and parsing.
TLASIM_ENUM(Verification, none, basic, roundtrip)

struct Options {
  isa::Arch arch = isa::Arch::dav3510;
  bool reserveRuntimeUb = true;
  bool reserveStackUb = true;
  Planner planner = Planner::linear;
  Verification verification = Verification::basic;
};

/// Adds the flags that tla-compile and Python's `options=` share.
void describeOptions(boost::program_options::options_description &description);

/// Throws InputError for a value that is not supported.
Options readOptions(const boost::program_options::variables_map &given);
Options parseOptions(const std::vector<std::string> &flags);
/// The inverse of that.
std::vector<std::string> flagsOf(const Options &options);

} // namespace tlasim::compiler
