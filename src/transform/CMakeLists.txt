runchart_layer(transform USES analyze)
runchart_folder(merge)
runchart_folder(prune)
