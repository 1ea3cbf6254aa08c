runchart_layer(report USES analyze)
