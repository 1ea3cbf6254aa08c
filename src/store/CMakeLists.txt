runchart_layer(store USES model LIBRARIES libzstd zlib)
target_link_libraries(runchart_store PUBLIC Threads::Threads)
