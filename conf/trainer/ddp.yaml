# Distributed data parallel: every GPU, or as many CPU processes as trainer.devices says
accelerator: auto
devices: auto
