"""From a table to a Fit: the sample, the solution, the diagnosis and the summary."""
