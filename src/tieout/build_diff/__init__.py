"""``dbt-diff``: each model that dbt just built, against the same model in production."""
