# Clang 22 with the libstdc++ of the g++ on PATH, for the `lint` and `fuzz` presets. By default Clang
# selects the newest GCC under /usr, whose library may lack parts of C++23.

set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)

execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc_path
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET libgcc_path PARENT_PATH gcc_install_directory)
file(REAL_PATH ${gcc_install_directory} gcc_install_directory)
set(CMAKE_CXX_FLAGS_INIT --gcc-install-dir=${gcc_install_directory})

# The programs must also load that libstdc++, which may be outside the loader's search path.
execute_process(COMMAND g++ -print-file-name=libstdc++.so OUTPUT_VARIABLE libstdcxx_path
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(REAL_PATH ${libstdcxx_path} libstdcxx_path)
cmake_path(GET libstdcxx_path PARENT_PATH runtime_directory)
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath,${runtime_directory})
