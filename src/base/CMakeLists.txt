runchart_layer(base LIBRARIES libutf8proc)
target_link_libraries(runchart_base PUBLIC m)
target_compile_definitions(runchart_base PUBLIC RUNCHART_VERSION="${PROJECT_VERSION}")
target_link_libraries(runchart_base PUBLIC Threads::Threads)
