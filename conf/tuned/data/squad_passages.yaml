# @package _global_
usual_model: ap_cnn
