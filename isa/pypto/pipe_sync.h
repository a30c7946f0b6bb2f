#pragma once

/// Holds the scalar unit until the core's copies to global memory have finished.
__aicore__ inline void pipe_sync() {
#if defined(__DAV_CUBE__)
  constexpr auto writer = PIPE_FIX;
#else
  constexpr auto writer = PIPE_MTE3;
#endif
  set_flag(writer, PIPE_S, EVENT_ID7);
  wait_flag(writer, PIPE_S, EVENT_ID7);
}
