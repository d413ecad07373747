nnconform_library(plugin SOURCES *.cpp USES run PRIVATE ${CMAKE_DL_LIBS})

add_library(example_plugin MODULE ../examples/plugin.c)
target_include_directories(example_plugin PRIVATE .)
target_compile_options(example_plugin PRIVATE -Wall -Wextra -Wpedantic)
set_target_properties(example_plugin PROPERTIES
  PREFIX "" C_STANDARD 99 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
