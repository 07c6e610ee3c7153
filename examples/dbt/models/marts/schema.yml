version: 2
models:
  # These tests also tell dbt-diff each model's key. They only warn, so that a broken join can be built and studied.
  - name: fct_orders
    columns:
      - name: order_id
        data_tests:
          - unique: {config: {severity: warn}}
  - name: order_values
    columns:
      - name: order_id
        data_tests:
          - unique: {config: {severity: warn}}
