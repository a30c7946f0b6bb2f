// What a kernel's entry needs when it runs in the CPU mode of the user's PTO tile library.
#pragma once

#include "sim/host_abi.h"

#include <pto/pto-inst.hpp>

#define __cube__
#define __vector__
#define __mix__(cube, vector)
#define __schedmode__(mode)
#define asc_sync_pipe(pipe)
#define asc_set_ffts_base_addr(address)

namespace tlasim_host {

inline thread_local Place place;

/// `sharedState` gives the cores of a block the same zeroed bytes for the same key.
inline void enterCore(const Place &given, void *(*sharedState)(uint64_t, size_t)) {
  place = given;
  uint32_t (*subBlock)() = [] { return static_cast<uint32_t>(place.subBlock); };
  pto::cpu_sim::register_hooks(reinterpret_cast<void *>(subBlock),
                               reinterpret_cast<void *>(sharedState));
  pto::cpu_sim::set_execution_context(place.block, place.subBlock, place.subBlockCount);
  pto::cpu_sim::runtime_config().initialized = true;
  pto::cpu_sim::runtime_config().num_cores = place.blockCount;
  pto::NPUMemoryModel::Instance().Initialize(TLASIM_ARCH == 3510 ? pto::NPUArch::A5
                                                                 : pto::NPUArch::A2A3);
}

} // namespace tlasim_host

inline int64_t asc_get_block_idx() { return tlasim_host::place.block; }
inline int64_t asc_get_block_num() { return tlasim_host::place.blockCount; }
inline int64_t asc_get_sub_block_id() { return tlasim_host::place.subBlock; }
