"""Running a training job: the Trainer, its callbacks, tracking, and the processes it runs in."""
