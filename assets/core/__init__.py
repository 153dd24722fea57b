"""What a stage is, and how it is brought up to date."""
