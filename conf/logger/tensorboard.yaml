# TensorBoard event files in the run folder (extra: tensorboard)
_target_: qa_zoo.training.tracking.TensorBoard
name: tensorboard
