runchart_layer(import USES model store symbols LIBRARIES libarchive yajl zlib libzstd liblzma)
target_link_libraries(runchart_import PRIVATE Threads::Threads)
