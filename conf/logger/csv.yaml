# Only the run folder's curves.csv; nothing leaves the machine
name: csv
