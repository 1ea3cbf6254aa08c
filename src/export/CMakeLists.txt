runchart_layer(export USES analyze LIBRARIES sqlite3)
