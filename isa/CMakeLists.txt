find_package(ZLIB REQUIRED GLOBAL)

tlasim_library(isa PUBLIC tlasim_support PRIVATE ZLIB::ZLIB)
tlasim_embed(tlasim_isa pypto_headers.inc ${CMAKE_CURRENT_SOURCE_DIR}/pypto "*")
tlasim_tool(tla-objdump tlasim_isa)
