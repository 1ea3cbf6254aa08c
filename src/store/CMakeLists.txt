runchart_layer(store USES model LIBRARIES libzstd zlib)
