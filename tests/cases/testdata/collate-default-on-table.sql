-- COLLATE DEFAULT gives a table its database's character set on MySQL 5.7, so a later column is not in latin1.
-- needs: mysql<8.0
CREATE DATABASE c_collate_default_on_table CHARACTER SET utf8mb4;
USE c_collate_default_on_table;
CREATE TABLE menu (id INT PRIMARY KEY) CHARSET latin1;
INSERT INTO menu VALUES (1);
ALTER TABLE menu COLLATE DEFAULT;
ALTER TABLE menu ADD dish TEXT;
INSERT INTO menu VALUES (2, 'crème brûlée');
