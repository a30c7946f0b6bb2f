#include "driver/cache.h"

#include "isa/binary.h"
#include "support/version.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>

#include <dlfcn.h>

namespace tlasim::compiler {
namespace {

/// The size and age of the file that holds this code, since two builds may share a version.
std::string buildIdentity() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void *>(&buildIdentity), &info) == 0)
    return "";
  std::error_code ignored;
  return fmt::format(
      "{} {}", std::filesystem::file_size(info.dli_fname, ignored),
      std::filesystem::last_write_time(info.dli_fname, ignored).time_since_epoch().count());
}

std::string keyOf(std::string_view program, const Options &options, const Sources &sources) {
  static const std::string compiler = std::string(version()) + buildIdentity();
  auto [arch, reserveRuntimeUb, reserveStackUb, planner, verification] = options;
  llvm::BLAKE3 hash;
  auto add = [&](std::string_view part) {
    hash.update(fmt::format("{}:", part.size()));
    hash.update(llvm::StringRef(part));
  };
  add(fmt::format("{} {} {} {}", compiler, nameOf(arch), reserveRuntimeUb, reserveStackUb));
  add(fmt::format("{} {}", nameOf(planner), nameOf(verification)));
  add(program);
  for (const auto &[path, text] : sources) {
    add(path);
    add(text);
  }
  return llvm::toHex(hash.final<16>(), true);
}

} // namespace

Compiled compileThroughCache(std::string_view program, const Options &options,
                             const Sources &sources, const CacheUse &cache,
                             const std::function<isa::Kernel()> &compile) {
  std::string key = keyOf(program, options, sources);
  if (cache.folder.empty())
    return {compile(), key};
  std::filesystem::path path = cache.folder / key / "kernel.bin";
  std::error_code ignored;
  try {
    if (cache.read && std::filesystem::is_regular_file(path, ignored))
      return {isa::loadKernel(path), key, path, true};
  } catch (const InputError &) { // NOLINT(bugprone-empty-catch): a damaged entry is written again
  }

  Compiled compiled{compile(), key, path};
  try {
    std::filesystem::create_directories(path.parent_path(), ignored);
    isa::saveKernel(compiled.kernel, path);
  } catch (const InputError &) {
    compiled.path.clear();
  }
  return compiled;
}

} // namespace tlasim::compiler
