# Installs the compiler's libstdc++ and libgcc_s beside the program, unless they are the system's.
#
# Static linking is no substitute: oneTBB, Protobuf and PoCL would still load the system's older
# libstdc++ into the process, and a dlopened ONNX Runtime or plugin would get that one too.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  return()
endif()

set(runtime_directory ${CMAKE_INSTALL_LIBDIR}/nnconform)
cmake_path(RELATIVE_PATH runtime_directory BASE_DIRECTORY ${CMAKE_INSTALL_BINDIR}
           OUTPUT_VARIABLE runtime_directory_from_program)

foreach(soname libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${soname} OUTPUT_VARIABLE library
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  # GCC prints the bare name of a library that only the linker's default directories have.
  if(NOT IS_ABSOLUTE ${library})
    continue()
  endif()
  file(REAL_PATH ${library} library)
  if(library MATCHES "^(/usr)?/lib(64|/[^/]+-linux-gnu)?/[^/]+$")
    continue()
  endif()
  install(FILES ${library} DESTINATION ${runtime_directory} RENAME ${soname})
  install(CODE "if(CMAKE_INSTALL_DO_STRIP)
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${CMAKE_STRIP}\" --strip-unneeded
                    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${runtime_directory}/${soname}\")
  endif()")
endforeach()

# INSTALL_RPATH would pad the build tree's RPATH with empty entries, which mean the working directory.
target_link_options(nnconform PRIVATE "LINKER:-rpath,$ORIGIN/${runtime_directory_from_program}")
