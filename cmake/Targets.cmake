# The functions with which each folder declares its targets.

include_guard()

# Gives a target the project's language level, warnings and floating-point rules.
function(nnconform_configure target)
  target_compile_features(${target} PUBLIC cxx_std_23)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    POSITION_INDEPENDENT_CODE ON
    COMPILE_WARNING_AS_ERROR ${NNCONFORM_WERROR})
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
    # A multiply and an add fuse only where the source says so.
    -ffp-contract=off -fno-math-errno
    # GCC 12 reports these inside its own standard library.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>)
endfunction()

# At -O2, GCC vectorizes only loops of a known length that cannot raise a floating-point flag.
function(nnconform_vectorize target)
  target_compile_options(${target} PRIVATE
    -fno-trapping-math $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
endfunction()

# nnconform_library(NAME SOURCES glob... [USES name...] [PUBLIC library...] [PRIVATE library...])
#
# Makes nnconform::NAME. No target has the source root on its include path. Each gets a link to its
# own top-level folder, and inherits those of what it USES, so any other #include fails.
function(nnconform_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;PUBLIC;PRIVATE")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  add_library(nnconform_${name} STATIC ${sources})
  add_library(nnconform::${name} ALIAS nnconform_${name})
  nnconform_configure(nnconform_${name})

  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REGEX MATCH "^[^/]+" folder ${path})
  set(root ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(nnconform_${name} PUBLIC
    $<BUILD_INTERFACE:${root}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/nnconform>)
  # What is under tools/ serves only the program.
  if(NNCONFORM_INSTALL AND NOT folder STREQUAL tools)
    set_target_properties(nnconform_${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS nnconform_${name} EXPORT nnconform)
  endif()

  list(TRANSFORM arg_USES PREPEND nnconform::)
  target_link_libraries(nnconform_${name} PUBLIC ${arg_USES} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# nnconform_tests(NAME [OPTIMIZED] [USES name...] [PRIVATE library...])
#
# Makes NAME_tests from tests/*.cpp, linked to nnconform::NAME if that exists. The tests run in the
# root of the source tree. OPTIMIZED is for tests that spend their time in their own code.
function(nnconform_tests name)
  if(NOT NNCONFORM_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "OPTIMIZED" "" "USES;PRIVATE")
  file(GLOB sources CONFIGURE_DEPENDS tests/*.cpp)
  add_executable(${name}_tests ${sources})
  nnconform_configure(${name}_tests)
  # Optimizing other test code costs more time than it saves.
  target_compile_options(${name}_tests PRIVATE $<IF:$<BOOL:${arg_OPTIMIZED}>,-O2,-O0>)
  list(TRANSFORM arg_USES PREPEND nnconform::)
  target_link_libraries(${name}_tests PRIVATE
    $<TARGET_NAME_IF_EXISTS:nnconform::${name}> ${arg_USES} ${arg_PRIVATE}
    GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}/ DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# nnconform_embed(TARGET file...)
#
# Lets TARGET write `constexpr std::string_view kText =` and then `#include "embedded/FILE.inc"`.
function(nnconform_embed target)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/generated)
  foreach(file IN LISTS ARGN)
    file(READ ${file} text)
    cmake_path(GET file FILENAME name)
    file(CONFIGURE OUTPUT ${root}/embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  target_include_directories(${target} PRIVATE ${root})
  target_compile_options(${target} PRIVATE -Wno-overlength-strings)
endfunction()
