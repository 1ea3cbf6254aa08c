runchart_layer(load USES import transform)
