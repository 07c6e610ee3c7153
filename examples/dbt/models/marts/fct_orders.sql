{{ config(alias='orders') }}

select
    o.order_id,
    o.customer_id,
    c.country,
    o.discount,
    o.amount
from {{ ref('stg_orders') }} as o
join {{ ref('countries') }} as c on c.code = o.country_code
