"""The static report: the data behind its pages, and their pictures."""
