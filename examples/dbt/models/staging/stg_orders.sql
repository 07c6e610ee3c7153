{{ config(materialized='view') }}

select
    n as order_id,
    n % 50 + 1 as customer_id,
    case n % 4 when 0 then 'DE' when 1 then 'FR' when 2 then 'JP' else 'US' end as country_code,
    cast(n % 90 + 10 as decimal(10, 2)) as amount,
    cast(n % 5 as decimal(10, 2)) as discount
from {{ ref('numbers') }}
