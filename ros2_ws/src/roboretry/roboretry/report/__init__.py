"""What `analyze` writes: the HTML report, and the same results as JSON and CSV."""
