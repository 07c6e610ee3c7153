shop:
  target: prod
  outputs:
    prod:
      type: duckdb
      path: prod.duckdb
    ci:
      type: duckdb
      path: ci.duckdb
    postgres:
      type: postgres
      host: "{{ env_var('SHOP_HOST', 'localhost') }}"
      port: "{{ env_var('SHOP_PORT', '5432') | as_number }}"
      user: "{{ env_var('SHOP_USER') }}"
      password: "{{ env_var('DBT_ENV_SECRET_SHOP_PASSWORD') }}"
      dbname: "{{ env_var('SHOP_DATABASE', 'shop') }}"
      schema: "{{ env_var('SHOP_SCHEMA', 'analytics') }}"
