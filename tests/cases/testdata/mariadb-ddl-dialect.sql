-- MariaDB's own ways to write DDL change definitions exactly when they change the table.
-- needs: mariadb
CREATE DATABASE c_mariadb_ddl_dialect;
USE c_mariadb_ddl_dialect;
CREATE TABLE parts (id INT PRIMARY KEY, a INT, twice INT AS (a * 2) PERSISTENT, secret INT INVISIBLE DEFAULT 7, doc JSON);
INSERT INTO parts (id, a, doc) VALUES (1, 1, '{"k":  1}');
ALTER TABLE IF EXISTS parts ADD COLUMN IF NOT EXISTS a BIGINT, ADD COLUMN IF NOT EXISTS b INT UNSIGNED AFTER id, DROP COLUMN IF EXISTS absent;
INSERT INTO parts (id, a, b) VALUES (2, 2, 4294967295);
ALTER ONLINE TABLE parts WAIT 5 ADD c VARCHAR(9) COLLATE utf8mb4_uca1400_ai_ci;
SET STATEMENT max_statement_time = 60 FOR ALTER TABLE parts CHANGE IF EXISTS c d VARCHAR(9) CHARSET latin1;
ALTER TABLE parts DROP twice, ADD e INT /*M!100100 UNSIGNED */;
UPDATE parts SET d = 'é', e = 4000000000;
CREATE OR REPLACE TABLE parts (name VARCHAR(9) PRIMARY KEY, n TINYINT UNSIGNED);
INSERT INTO parts VALUES ('bolt', 200);
CREATE OR REPLACE TABLE copies SELECT name, n + 1 AS more FROM parts;
DELETE FROM copies;
