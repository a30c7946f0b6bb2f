#include "values/tensor_use.h"

#include "defined/core_shadow.h"
#include "sim/alias_groups.h"

#include <algorithm>

namespace tlasim::sim {

TensorUse::TensorUse(const isa::Kernel &kernel, const Launch &launch)
    : tensors(launch.arguments.size()) {
  // A kernel without any write has lost it, to a tensor that it then does not touch.
  bool writesNothing = std::ranges::all_of(kernel.arguments, [](const isa::Argument &declared) {
    return !declared.isTensor || declared.readOnly || declared.bytesPerBlock != 0;
  });
  std::vector<std::span<std::byte>> spans;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const isa::Argument &declared = kernel.arguments[i];
    spans.push_back(launch.arguments[i].data);
    tensors[i].mayBeWritten = !spans.back().empty() && !launch.arguments[i].writeProtected &&
                              declared.bytesPerBlock == 0 && (!declared.readOnly || writesNothing);
  }
  for (const AliasGroup &aliases : aliasGroupsOf(spans)) {
    if (std::ranges::none_of(aliases.members, [&](size_t i) { return tensors[i].mayBeWritten; }))
      continue;
    for (size_t i : aliases.members) {
      tensors[i].group = static_cast<int>(groups.size());
      tensors[i].offset = spans[i].data() - aliases.begin;
    }
    boost::dynamic_bitset<> none(aliases.end - aliases.begin);
    groups.push_back({none, none});
  }
}

void TensorUse::add(const Operation &operation, const Footprint &footprint) {
  // A vector function's accesses come in no order, and it mostly reads before it writes.
  for (bool writes : {false, true})
    for (const Access &access : footprint) {
      const Box &box = access.box;
      if (box.memory != isa::Memory::gm || (access.kind != AccessKind::Read) != writes)
        continue;
      Tensor &tensor = tensors[box.start.owner()];
      tensor.isRead |= !writes;
      if (tensor.group == kUnchanged || operation.command.opcode == isa::Opcode::PrintTensor)
        continue;
      Group &group = groups[tensor.group];
      forEachRun(box, [&](isa::Address start) {
        group.unread.set(tensor.offset + start.offset(), box.bytes, writes);
        if (writes)
          group.written.set(tensor.offset + start.offset(), box.bytes, true);
      });
      if (!writes)
        continue;
      Happening write{access.location != isa::kNoLocation ? access.location : operation.location,
                      operation.occasion};
      std::erase_if(tensor.writers,
                    [&](const Happening &old) { return old.location == write.location; });
      tensor.writers.insert(tensor.writers.begin(), write);
    }
}

std::vector<int64_t> TensorUse::outputs() const {
  std::vector<int64_t> results, workspaces;
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    const Tensor &tensor = tensors[i];
    if (!tensor.mayBeWritten || (tensor.isRead && tensor.writers.empty()))
      continue;
    const Group &group = groupOf(i);
    bool isReadBack = !tensor.writers.empty() && 2 * group.unread.count() <= group.written.count();
    (isReadBack ? workspaces : results).push_back(i);
  }
  return results.empty() ? workspaces : results;
}

} // namespace tlasim::sim
