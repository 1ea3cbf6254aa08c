runchart_layer(model USES base)
