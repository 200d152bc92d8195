# One GPU if there is one, or else the CPU
accelerator: auto
devices: 1
num_nodes: 1
strategy: auto  # with several devices: ddp, or ddp_find_unused_parameters_true
precision: auto  # bf16-mixed where the hardware has it, or else 32-true

max_epochs: 5  # lifted if the command line sets max_steps alone
max_steps: null  # 0 scores a pretrained model as it is
max_time: null  # DD:HH:MM:SS
patience: null  # stop after this many validations without a new best
val_check_interval: 1.0  # epochs if written with a point, or else steps

gradient_clip_val: 10.0  # on the norm; 0 for none
accumulate_grad_batches: 1

checkpoint_minutes: 5.0  # a checkpoint also follows each validation
log_every_n_steps: 50
