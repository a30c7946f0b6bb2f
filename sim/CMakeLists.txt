find_package(hwy REQUIRED GLOBAL)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED GLOBAL)
pkg_check_modules(SystemC REQUIRED IMPORTED_TARGET GLOBAL systemc)

tlasim_library(sim PUBLIC tlasim_isa tlasim_models tlasim_traces hwy::hwy
                   PRIVATE PkgConfig::SystemC Threads::Threads)
# The library's ABI check names the standard that it was built with.
target_compile_definitions(tlasim_sim PRIVATE SC_CPLUSPLUS=201703L)

# Each program and module compiles sc_main itself, since --exclude-libs hides what archives define.
target_sources(tlasim_sim INTERFACE
  $<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,STATIC_LIBRARY>>:${CMAKE_CURRENT_SOURCE_DIR}/systemc/sc_main.cpp>)
