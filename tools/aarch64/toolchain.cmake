# conda-forge's cross compiler and Debian's arm64 libraries, as tools/aarch64/check installs them.

cmake_path(SET build_directory NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build-aarch64)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_SYSROOT ${build_directory}/sysroot)
set(CMAKE_C_COMPILER ${build_directory}/compiler/bin/aarch64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${build_directory}/compiler/bin/aarch64-conda-linux-gnu-g++)

# This compiler does not search Debian's multiarch directories.
set(multiarch_flags "-B${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu")
string(APPEND multiarch_flags " -idirafter ${CMAKE_SYSROOT}/usr/include/aarch64-linux-gnu")
set(CMAKE_C_FLAGS_INIT ${multiarch_flags})
# GCC otherwise notes each argument that it passes differently since version 10.
set(CMAKE_CXX_FLAGS_INIT "${multiarch_flags} -Wno-psabi")
# The program needs the compiler's libstdc++, which is newer than the sysroot's.
file(GLOB runtime_directory ${build_directory}/compiler/lib/gcc/aarch64-conda-linux-gnu/*)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath,${runtime_directory}")
foreach(directory lib usr/lib)
  string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT
         " -Wl,-rpath-link,${CMAKE_SYSROOT}/${directory}/aarch64-linux-gnu")
endforeach()

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
