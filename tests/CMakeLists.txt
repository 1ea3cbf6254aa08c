get_property(layers GLOBAL PROPERTY RUNCHART_LAYERS)

# fuzz/fuzz_NAME.c defines LLVMFuzzerTestOneInput.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  if(RUNCHART_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    # Compiled in every test build, so that a target cannot rot unnoticed.
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE ${layers})
  runchart_instrument(${name})
endforeach()
if(NOT RUNCHART_TESTS)
  return()
endif()

# unit/test_NAME.c is a cmocka program. The other C files there are shared by them.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB unit_support CONFIGURE_DEPENDS unit/*.c)
list(FILTER unit_support EXCLUDE REGEX "/test_[^/]*$")
add_library(unit_support STATIC ${unit_support})
target_link_libraries(unit_support PUBLIC ${layers})
runchart_use_library(unit_support cmocka)
runchart_instrument(unit_support)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_support)
  runchart_use_library(${name} cmocka)
  runchart_instrument(${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# programs/NAME.c is a plain program for tests and benchmarks to record.
file(GLOB programs CONFIGURE_DEPENDS programs/*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# tools/NAME.c is a program that may use every layer, for example to generate a recording.
file(GLOB tools CONFIGURE_DEPENDS tools/*.c)
foreach(source ${tools})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${layers})
  runchart_instrument(${name})
endforeach()

# cmake/AREA.cmake builds what needs flags of its own, such as a stand-in library.
file(GLOB areas CONFIGURE_DEPENDS cmake/*.cmake)
foreach(area ${areas})
  include(${area})
endforeach()
