"""What several parts of the library share: arrays, hashing, series, text and places."""
