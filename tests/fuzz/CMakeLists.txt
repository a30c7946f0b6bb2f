file(GLOB sources CONFIGURE_DEPENDS *.cpp)

if(TLASIM_SANITIZE)
  add_executable(fuzzer ${sources})
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  # Only so that clang-tidy finds their flags.
  add_library(fuzzer OBJECT EXCLUDE_FROM_ALL ${sources})
  target_compile_options(fuzzer PRIVATE -O0)
endif()
target_link_libraries(fuzzer PRIVATE tlasim_runtime HDF5::HDF5 ZLIB::ZLIB)
# For the few private headers that declare a format.
target_include_directories(fuzzer PRIVATE ${CMAKE_SOURCE_DIR})
target_compile_definitions(fuzzer PRIVATE TLASIM_TESTS_DIR="${CMAKE_SOURCE_DIR}/tests")
