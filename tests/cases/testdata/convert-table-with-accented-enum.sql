-- CONVERT TO garbles labels outside ASCII. Their numbers still arrive, although DDL follows the rows.
-- Only a format that sends the labels may stop.
-- may-stop: messages.format: canal
CREATE DATABASE c_convert_table_with_accented_enum;
USE c_convert_table_with_accented_enum;
CREATE TABLE shift (id INT PRIMARY KEY, staff ENUM('女', 'any')) CHARSET gbk;
INSERT INTO shift VALUES (1, 2);
DELETE FROM shift;
ALTER TABLE shift CONVERT TO CHARACTER SET utf8mb4;
INSERT INTO shift VALUES (2, 1);
ALTER TABLE shift ADD hours INT;
