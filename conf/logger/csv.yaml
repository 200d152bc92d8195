# Only the run folder's curves.csv, which every run has; nothing leaves the machine
{}
