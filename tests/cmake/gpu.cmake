# The stand-in NVML, as three generations of the driver export it: tests/nvml/GENERATION/.
foreach(generation current early535 old)
  set(target stand_in_nvml_${generation})
  string(TOUPPER ${generation} macro)
  add_library(${target} MODULE gpu/stand_in_nvml.c)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE GENERATION_${macro})
  target_compile_options(${target} PRIVATE -Wno-missing-prototypes)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
                        C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nvml/${generation})
endforeach()

add_library(busy_sensor MODULE gpu/busy_sensor.c)
target_link_libraries(busy_sensor PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(busy_sensor PROPERTIES C_VISIBILITY_PRESET default)

add_executable(library_user gpu/library_user.c)
target_link_libraries(library_user PRIVATE librunchart Threads::Threads)
