-- The old shop, for docs/guides/whole-migration.md.
CREATE TABLE customers (
  id INT AUTO_INCREMENT PRIMARY KEY, email VARCHAR(120) NOT NULL UNIQUE, born DATE, is_active TINYINT(1) NOT NULL);
CREATE TABLE products (sku VARCHAR(12) PRIMARY KEY, name VARCHAR(80) NOT NULL, price DECIMAL(10, 2) NOT NULL);
CREATE TABLE orders (
  id INT AUTO_INCREMENT PRIMARY KEY, customer_id INT NOT NULL, placed_at DATETIME NOT NULL, status TINYINT NOT NULL,
  total_cents INT NOT NULL);
CREATE TABLE order_lines (
  order_id INT, line INT, sku VARCHAR(12) NOT NULL, quantity INT NOT NULL, PRIMARY KEY (order_id, line));
CREATE TABLE page_views (path VARCHAR(200), seen_at DATETIME);

INSERT INTO customers
  SELECT seq, CONCAT('Customer', seq, '@Example.com'), '1960-01-01' + INTERVAL seq * 53 DAY, seq % 9 > 0 FROM seq_1_to_200;
INSERT INTO products SELECT CONCAT('P-', seq), CONCAT('Product ', seq), seq * 1.25 FROM seq_1_to_50;
INSERT INTO orders
  SELECT seq, 1 + seq % 200, '2030-01-01' + INTERVAL seq HOUR, 1 + seq % 3, 900 + seq * 7919 % 11000 FROM seq_1_to_1000;
INSERT INTO order_lines SELECT 1 + seq DIV 2, 1 + seq % 2, CONCAT('P-', 1 + seq % 50), 1 + seq % 4 FROM seq_0_to_1999;
INSERT INTO page_views SELECT CONCAT('/products/', seq % 7), '2030-01-01' + INTERVAL seq % 100 MINUTE FROM seq_1_to_900;

-- Three customers have a zero date, which PostgreSQL cannot hold.
SET SESSION sql_mode = '';
UPDATE customers SET born = '0000-00-00' WHERE id IN (17, 58, 131);
