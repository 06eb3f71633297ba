"""Coefficients without data: probabilities, ratios and tables of estimates."""
