cmake_minimum_required(VERSION 3.21)
project(runchart VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Shows where a run's time and memory went")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

option(RUNCHART_WERROR "Treat compiler warnings as errors" OFF)
option(RUNCHART_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RUNCHART_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(RUNCHART_PORTABLE "Link every library but glibc statically" OFF)
option(RUNCHART_FUZZ "Build the libFuzzer targets; needs clang" OFF)
option(RUNCHART_TESTS "Build the tests and the programs that they and the benchmarks run" OFF)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  option(RUNCHART_POSIX "Record through plain POSIX calls only, as on macOS" OFF)
else()
  set(RUNCHART_POSIX ON)
endif()

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/Libraries.cmake)
include(cmake/Layers.cmake)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 $<$<BOOL:${RUNCHART_POSIX}>:RUNCHART_POSIX>)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wformat=2 -Wno-format-nonliteral -Wno-missing-field-initializers
                    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
                    $<$<BOOL:${RUNCHART_WERROR}>:-Werror>)

foreach(layer base model store symbols import analyze transform load report export record watch lib cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt)
    add_subdirectory(src/${layer})
  endif()
endforeach()
foreach(folder python packaging)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

if(RUNCHART_TESTS OR RUNCHART_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()
