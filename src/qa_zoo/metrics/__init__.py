"""One `torchmetrics.Metric` for each official protocol."""
