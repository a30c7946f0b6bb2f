tlasim_library(runtime PUBLIC tlasim_isa tlasim_models tlasim_sim tlasim_traces)
tlasim_tool(tla-sim tlasim_runtime)
