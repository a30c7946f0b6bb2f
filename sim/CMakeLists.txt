find_package(hwy REQUIRED GLOBAL)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED GLOBAL)
pkg_check_modules(SystemC REQUIRED IMPORTED_TARGET GLOBAL systemc)

tlasim_library(sim PUBLIC tlasim_isa tlasim_models tlasim_traces hwy::hwy
                   PRIVATE PkgConfig::SystemC Threads::Threads ${CMAKE_DL_LIBS})
# The library's ABI check names the standard that it was built with.
target_compile_definitions(tlasim_sim PRIVATE SC_CPLUSPLUS=201703L)

# Programs and modules link sc_main as an object, since --exclude-libs hides what archives define.
add_library(tlasim_sc_main OBJECT systemc/sc_main.cpp)
target_link_libraries(tlasim_sim INTERFACE tlasim_sc_main $<TARGET_OBJECTS:tlasim_sc_main>)
