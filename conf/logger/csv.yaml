# Only the run folder's curves.csv; nothing leaves the machine
_target_: qa_zoo.training.tracking.Tracker
name: csv
