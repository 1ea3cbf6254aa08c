runchart_layer(analyze USES model)
