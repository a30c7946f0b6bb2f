if(NOT SKBUILD)
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
# Without pybind11's link-time optimisation, which would redo the bindings at every link.
pybind11_add_module(_native NO_EXTRAS ${sources})
target_link_libraries(_native PRIVATE tlasim_compiler tlasim_runtime)
# Another module in the process may bring its own LLVM.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS _native LIBRARY DESTINATION tlasim)
