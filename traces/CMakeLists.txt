find_package(HDF5 REQUIRED COMPONENTS C GLOBAL)
find_package(nlohmann_json REQUIRED GLOBAL)
find_package(ZLIB REQUIRED GLOBAL)

# The page becomes one string literal, so that tla-view needs no data folder.
set(page "${CMAKE_CURRENT_BINARY_DIR}/page.inc")
file(GLOB page_parts CONFIGURE_DEPENDS viewer/*.html viewer/*.css viewer/*.js)
add_custom_command(
  OUTPUT ${page}
  COMMAND ${CMAKE_COMMAND} -D folder=${CMAKE_CURRENT_SOURCE_DIR}/viewer -D output=${page}
          -P ${CMAKE_SOURCE_DIR}/cmake/InlinePage.cmake
  DEPENDS ${page_parts} ${CMAKE_SOURCE_DIR}/cmake/InlinePage.cmake)

tlasim_library(traces PUBLIC tlasim_isa nlohmann_json::nlohmann_json PRIVATE HDF5::HDF5 ZLIB::ZLIB)
target_sources(tlasim_traces PRIVATE ${page})
target_include_directories(tlasim_traces PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
tlasim_tool(tla-view tlasim_traces)
