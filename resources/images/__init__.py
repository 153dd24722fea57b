"""Image files, local or downloaded."""
