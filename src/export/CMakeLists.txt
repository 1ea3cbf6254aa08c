runchart_layer(export USES analyze report LIBRARIES sqlite3)
runchart_folder(tables)
runchart_folder(formats USES tables)
