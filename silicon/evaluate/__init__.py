"""Answers against Answers, giving rows of estimates. Nothing here needs a model."""
