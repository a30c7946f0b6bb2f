#include "isa/ascendc.h"
#include "sim/native.h"
#include "sim/simulate.h"
#include "support/error.h"

#include <dlfcn.h>
#include <link.h>

namespace tlasim::sim {

NativeLibrary::NativeLibrary(const std::filesystem::path &path)
    : path(path), handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  link_map *map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&map)) != 0)
    throw InputError("cannot load the kernel's C++: {}", dlerror());
  // The linker puts the dynamic section after all code.
  start = map->l_addr;
  bytes = reinterpret_cast<uintptr_t>(map->l_ld) - start;
}

NativeLibrary::~NativeLibrary() { dlclose(handle); }

void *NativeLibrary::symbol(const std::string &name) const {
  void *found = dlsym(handle, name.c_str());
  if (found == nullptr)
    throw InputError("{}: there is no '{}'", path.string(), name);
  return found;
}

std::vector<uint64_t> entryValues(const isa::Kernel &kernel, const Launch &launch,
                                  const std::function<void *(size_t)> &addressOf, void *workspace) {
  std::vector<uint64_t> values;
  for (const isa::EntryParameter &parameter : isa::ascendCEntry(kernel).parameters) {
    if (parameter.argument == isa::EntryParameter::kSyncAddress) {
      values.push_back(0);
      continue;
    }
    if (parameter.isPointer()) {
      bool isWorkspace = parameter.argument == isa::EntryParameter::kWorkspace;
      values.push_back(
          reinterpret_cast<uintptr_t>(isWorkspace ? workspace : addressOf(parameter.argument)));
      continue;
    }
    using enum isa::ArgumentField;
    const ArgumentValue &given = launch.arguments[parameter.argument];
    values.push_back(parameter.field == value    ? given.scalar
                     : parameter.field == shape  ? given.layout.shape[parameter.index]
                     : parameter.field == stride ? given.layout.stride[parameter.index]
                                                 : given.layout.origin[parameter.index]);
  }
  return values;
}

} // namespace tlasim::sim
