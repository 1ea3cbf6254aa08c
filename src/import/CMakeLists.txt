runchart_layer(import USES model store symbols LIBRARIES libarchive yajl zlib libzstd liblzma)
