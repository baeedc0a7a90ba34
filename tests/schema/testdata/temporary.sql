-- Temporary tables hide real ones, and sessions in statement format log them.
CREATE TABLE t (a int);
CREATE TEMPORARY TABLE t (b text);
ALTER TABLE t ADD c int;
-- may-lose: copied
CREATE TABLE copied LIKE t;
DROP TABLE t;
CREATE PROCEDURE migrate() BEGIN CREATE TEMPORARY TABLE work (a int); INSERT INTO work VALUES (1); ALTER TABLE copied ADD later int; DROP TABLE work; END;
CALL migrate();
SET binlog_format = STATEMENT;
CREATE TEMPORARY TABLE t (b text);
ALTER TABLE t ADD c int;
TRUNCATE t;
-- may-lose: copied_too
CREATE TABLE copied_too LIKE t;
ALTER TABLE copied ADD d int;
ALTER TABLE t RENAME scratch;
ALTER TABLE scratch ADD e int;
ALTER TABLE scratch RENAME copied;
DROP TABLE copied, copied_too;
ALTER TABLE t ADD f int;
RENAME TABLE t TO u;

-- on: mariadb
CREATE TEMPORARY TABLE u (b text);
RENAME TABLE u TO scratch;
