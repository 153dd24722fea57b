"""Reading the tables and photo folders that users supply."""
