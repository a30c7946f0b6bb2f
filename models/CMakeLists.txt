find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

# The chip file becomes a string literal, so that commands need no data folder.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS chips/ascend950.toml)
file(READ chips/ascend950.toml chip_text)
file(CONFIGURE OUTPUT ascend950.inc CONTENT "R\"toml(@chip_text@)toml\"\n" @ONLY)

tlasim_library(models PUBLIC tlasim_isa)
target_include_directories(tlasim_models PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# Header-only, since one more shared library would slow every start.
target_include_directories(tlasim_models SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_compile_definitions(tlasim_models PRIVATE TOML_ENABLE_FORMATTERS=0)
