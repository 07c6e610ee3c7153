-- Stands in for a source, so that the project builds on an empty database.
{{ config(materialized='ephemeral') }}

select n from generate_series(1, 1000) as series (n)
