tlasim_library(runtime PUBLIC tlasim_isa tlasim_models tlasim_sim tlasim_traces
                       PRIVATE ZLIB::ZLIB ${CMAKE_DL_LIBS})
tlasim_tool(tla-sim tlasim_runtime)
tlasim_tool(tla-diff tlasim_runtime)
