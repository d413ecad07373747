# What `cmake --install` and CPack put in place. Nothing in it holds the prefix, so it can be moved.

include(CMakePackageConfigHelpers)

set(data ${CMAKE_INSTALL_DATADIR}/nnconform)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/nnconform)

install(TARGETS nnconform EXPORT nnconform)
include(${CMAKE_CURRENT_LIST_DIR}/GccRuntime.cmake)
install(PROGRAMS tools/import-wpt TYPE BIN RENAME nnconform-import-wpt)

# The program has its own copy of the suite and the profiles. These are to read and to start from.
install(DIRECTORY testcases/suite reference/profiles harness/audit/definitions
                  harness/adapters/examples
        DESTINATION ${data} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs/schemas DESTINATION ${data})
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)

file(GLOB_RECURSE headers RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
     opset/*.h reference/*.h accelerated/*.h testcases/*.h reports/*.h harness/*.h)
list(FILTER headers EXCLUDE REGEX /tests/)
foreach(header IN LISTS headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/nnconform/${folder})
endforeach()
install(FILES harness/adapters/plugin/nnconform_plugin.h TYPE INCLUDE)

install(EXPORT nnconform NAMESPACE nnconform:: FILE nnconformTargets.cmake DESTINATION ${package})
write_basic_package_version_file(nnconformConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/nnconformConfig.cmake ${PROJECT_BINARY_DIR}/nnconformConfigVersion.cmake
        DESTINATION ${package})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_PACKAGE_CONTACT "the nnconform project" CACHE STRING "The package's maintainer")
  set(CPACK_PACKAGE_DESCRIPTION
      "Judges an implementation's results against a bit-exact reference of the operators.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
  # For programs that link the libraries, and for nnconform-import-wpt.
  set(suggested libboost-dev libeigen3-dev libfmt-dev libhwy-dev libonnx-dev libprotobuf-dev
      libssl-dev libtbb-dev nlohmann-json3-dev ocl-icd-opencl-dev nodejs)
  list(JOIN suggested ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
  include(CPack)
endif()
