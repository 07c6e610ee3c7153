{% snapshot country_history %}
{{ config(unique_key='code', strategy='check', check_cols=['country']) }}

select code, country from {{ ref('countries') }}
{% endsnapshot %}
