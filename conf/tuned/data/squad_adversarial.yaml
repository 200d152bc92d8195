# @package _global_
usual_model: dynamic_chunk
