runchart_layer(watch USES record report store LIBRARIES ncursesw)
