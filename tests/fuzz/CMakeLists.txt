file(GLOB sources CONFIGURE_DEPENDS *.cpp)

add_executable(fuzzer EXCLUDE_FROM_ALL ${sources})
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzzer PRIVATE tlasim_runtime HDF5::HDF5 ZLIB::ZLIB)
# For the few private headers that declare a format.
target_include_directories(fuzzer PRIVATE ${CMAKE_SOURCE_DIR})
target_compile_definitions(fuzzer PRIVATE TLASIM_TESTS_DIR="${CMAKE_SOURCE_DIR}/tests")
