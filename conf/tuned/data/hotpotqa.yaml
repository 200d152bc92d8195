# @package _global_
usual_model: hotpot_baseline
