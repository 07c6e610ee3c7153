{{ config(schema='finance') }}

select order_id, country, amount from {{ ref('fct_orders') }}
