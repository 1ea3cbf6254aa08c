runchart_linux_only(takeover.c)

# The bpf tier is built if libbpf and a clang that can target BPF are there.
option(RUNCHART_BPF "Build the bpf capture tier, if libbpf and clang are installed" ON)
set(here ${CMAKE_CURRENT_LIST_DIR})
set_source_files_properties(${here}/program.bpf.c PROPERTIES HEADER_FILE_ONLY ON)

if(RUNCHART_BPF AND NOT RUNCHART_POSIX)
  pkg_check_modules(BPF QUIET libbpf>=1.0)
  find_program(RUNCHART_BPF_CLANG NAMES clang clang-20 clang-19 clang-18 clang-17 clang-16 clang-15
                                        clang-14)
  if(RUNCHART_BPF_CLANG)
    execute_process(COMMAND ${RUNCHART_BPF_CLANG} -print-targets OUTPUT_VARIABLE targets ERROR_QUIET)
  endif()
  if(BPF_FOUND AND targets MATCHES "bpf")
    set(with_bpf ON)
  else()
    message(STATUS "Leaving out the bpf capture tier, which needs libbpf 1.0 and clang")
  endif()
endif()
if(NOT with_bpf)
  set_source_files_properties(${here}/bpf.c ${here}/probe.c PROPERTIES HEADER_FILE_ONLY ON)
  return()
endif()

# Clang has no system folders for the BPF target, and <linux/types.h> needs the host's <asm/>.
set(folders ${BPF_INCLUDE_DIRS} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM folders PREPEND -idirafter)
set(made ${CMAKE_CURRENT_BINARY_DIR}/bpf)
file(MAKE_DIRECTORY ${made})
add_custom_command(
  OUTPUT ${made}/bpf_program.inc
  COMMAND ${RUNCHART_BPF_CLANG} -target bpf -mcpu=v2 -O2 -g -Wall $<$<BOOL:${RUNCHART_WERROR}>:-Werror>
          -ffile-prefix-map=${here}=. -fdebug-compilation-dir=. ${folders}
          -c ${here}/program.bpf.c -o ${made}/bpf_program.o
  COMMAND ${CMAKE_COMMAND} -DINPUT=${made}/bpf_program.o -DOUTPUT=${made}/bpf_program.inc
          -P ${here}/embed.cmake
  DEPENDS ${here}/program.bpf.c ${here}/events.h ${here}/kernel.h ${here}/embed.cmake
  COMMENT "Building the BPF program"
  COMMAND_EXPAND_LISTS VERBATIM)
target_sources(runchart_record PRIVATE ${made}/bpf_program.inc)
target_include_directories(runchart_record PRIVATE ${made})
target_compile_definitions(runchart_record PRIVATE RUNCHART_HAVE_BPF)
runchart_use_library(runchart_record libbpf)
