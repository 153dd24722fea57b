"""Plain functions on arrays and frames, one subpackage a subject. Nothing here needs Dagster."""
