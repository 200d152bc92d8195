"""Drawing: what a reader did with an example, and charts. Everything comes out as self-contained HTML."""
