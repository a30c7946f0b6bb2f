tlasim_library(runtime PUBLIC tlasim_isa tlasim_models tlasim_sim tlasim_traces
                       PRIVATE ZLIB::ZLIB ${CMAKE_DL_LIBS})
tlasim_tool(tla-sim tlasim_runtime)
tlasim_tool(tla-diff tlasim_runtime)

# The headers that kernels are built against.
tlasim_embed(tlasim_runtime host_headers.inc ${CMAKE_SOURCE_DIR}/sim/host "*")
tlasim_embed(tlasim_runtime host_abi.inc ${CMAKE_SOURCE_DIR}/sim/include host_abi.h)
