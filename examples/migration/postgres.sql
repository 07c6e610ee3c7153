-- The new shop as a migration left it, for docs/guides/whole-migration.md.
CREATE TABLE customers (
  id serial PRIMARY KEY, email varchar(120) NOT NULL UNIQUE, born date, is_active boolean NOT NULL);
CREATE TABLE products (sku varchar(12) PRIMARY KEY, name varchar(40) NOT NULL, price numeric(10, 2) NOT NULL);
CREATE TABLE orders (
  id serial PRIMARY KEY, customer_id integer NOT NULL, placed_at timestamp NOT NULL, status text NOT NULL,
  total numeric(12, 2) NOT NULL);
CREATE TABLE order_lines (
  order_id integer, line integer, sku varchar(12) NOT NULL, quantity integer NOT NULL, PRIMARY KEY (order_id, line));
CREATE TABLE page_views (path varchar(200), seen_at timestamp, _loaded_at timestamptz DEFAULT now());

INSERT INTO customers
  SELECT n, 'customer' || n || '@example.com', date '1960-01-01' + n * 53, n % 9 > 0 FROM generate_series(1, 200) AS n;
INSERT INTO products SELECT 'P-' || n, 'Product ' || n, n * 1.25 FROM generate_series(1, 50) AS n;
INSERT INTO orders
  SELECT n, 1 + n % 200, date '2030-01-01' + n * interval '1 hour', (ARRAY['new', 'paid', 'shipped'])[1 + n % 3],
    (900 + n * 7919 % 11000) * 0.01
  FROM generate_series(1, 1000) AS n;
INSERT INTO order_lines SELECT 1 + n / 2, 1 + n % 2, 'P-' || 1 + n % 50, 1 + n % 4 FROM generate_series(0, 1999) AS n;
INSERT INTO page_views
  SELECT '/products/' || n % 7, date '2030-01-01' + n % 100 * interval '1 minute' FROM generate_series(1, 900) AS n;
SELECT setval('customers_id_seq', 200);

-- The zero dates became NULL, a chunk of the lines was lost, and two lines are out of date.
UPDATE customers SET born = NULL WHERE id IN (17, 58, 131);
DELETE FROM order_lines WHERE order_id BETWEEN 401 AND 410;
UPDATE order_lines SET quantity = 9 WHERE order_id = 77;
