"""Development tools: the benchmark and the generated documentation."""
