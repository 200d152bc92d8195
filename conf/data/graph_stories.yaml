# @package _global_
# Generated questions that only the graph that comes with them can answer; built in
data:
  _target_: qa_zoo.data.sources.graph_stories.GraphStories
  name: graph_stories
  train_size: 8000
  evaluation_size: 500
  things: 6  # in each story; a reader without the graph guesses among them
  seed: 0
