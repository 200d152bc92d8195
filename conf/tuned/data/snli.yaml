# @package _global_
usual_model: pointer_generator
