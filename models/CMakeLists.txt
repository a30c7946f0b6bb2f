find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

# The chip files become string literals, so that commands need no data folder.
foreach(family ascend950 ascend910b)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS chips/${family}.toml)
  file(READ chips/${family}.toml chip_text)
  file(CONFIGURE OUTPUT ${family}.inc CONTENT "R\"toml(@chip_text@)toml\"\n" @ONLY)
endforeach()

tlasim_library(models PUBLIC tlasim_isa)
target_include_directories(tlasim_models PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# Header-only, since one more shared library would slow every start.
target_include_directories(tlasim_models SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_compile_definitions(tlasim_models PRIVATE TOML_ENABLE_FORMATTERS=0)
