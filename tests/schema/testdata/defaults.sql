-- DEFAULT as a character set or a collation. It may be that of the table's database, the session or the server.
CREATE TABLE two.t (a text) CHARSET gbk;
ALTER TABLE two.t CONVERT TO CHARSET DEFAULT;
SET character_set_database = koi8r;
ALTER TABLE two.t CONVERT TO CHARSET DEFAULT, ADD b text;
USE one;
CREATE TEMPORARY TABLE scratch (a text) CHARSET big5;
CREATE TABLE selected SELECT * FROM scratch;

-- on: 8.0 8.4 9.6 mariadb
CREATE TABLE with_engine ENGINE=InnoDB SELECT * FROM scratch;

-- on: 5.7 mariadb
-- may-lose: copied
CREATE TABLE copied LIKE scratch;
CREATE TABLE two.u (a text) CHARSET gbk COLLATE DEFAULT;
CREATE TABLE two.v (a text) COLLATE = DEFAULT CHARSET gbk;
ALTER TABLE two.v COLLATE DEFAULT, ADD b text;
ALTER TABLE two.v CHARSET big5 COLLATE = DEFAULT, ADD c text;
ALTER TABLE two.v CONVERT TO CHARSET gbk COLLATE DEFAULT;
-- may-lose: v
ALTER TABLE two.v CONVERT TO CHARSET big5, COLLATE DEFAULT;
ALTER TABLE two.v CHARSET DEFAULT, ADD d text, RENAME one.v;
ALTER DATABASE two COLLATE DEFAULT;
ALTER DATABASE two CHARSET gbk COLLATE DEFAULT;

-- on: 5.7
CREATE TABLE w (a text) COLLATE gbk_bin CHARSET DEFAULT;
ALTER DATABASE two COLLATE gbk_bin CHARSET DEFAULT;
