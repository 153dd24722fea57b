"""What assets work with: the home folder, the Parquet store and the models."""
