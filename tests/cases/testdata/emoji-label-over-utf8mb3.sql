-- The server garbles an emoji label from a utf8mb3 client. The rows arrive, although DDL follows them.
CREATE DATABASE c_emoji_label_over_utf8mb3;
USE c_emoji_label_over_utf8mb3;
SET NAMES utf8;
CREATE TABLE vote (id INT PRIMARY KEY, choice ENUM('👍', 'no'));
SET NAMES utf8mb4;
INSERT INTO vote VALUES (1, 1), (2, 2);
ALTER TABLE vote ADD weight INT;
