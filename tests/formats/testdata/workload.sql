CREATE TABLE numbers (id int PRIMARY KEY, t tinyint, tu tinyint unsigned, s smallint, m mediumint unsigned, iu int unsigned, b bigint, bu bigint unsigned,
  z int(6) zerofill, flag boolean, wide decimal(65,30), whole decimal(10,0), money decimal(10,2), f float, d double, b1 bit(1), b13 bit(13), b64 bit(64));
CREATE TABLE times (id int PRIMARY KEY, y year, d date, t time, t6 time(6), dt datetime, dt3 datetime(3), dt6 datetime(6), ts timestamp NULL, ts3 timestamp(3) NULL);
CREATE TABLE texts (id int PRIMARY KEY, c char(5), v varchar(300), l varchar(9) CHARSET latin1, tx text, bn binary(4), vb varbinary(10), bl blob,
  e enum('new','paid'), s set('a','b','c'), j json, preset int DEFAULT 7);
CREATE TABLE shapes (id int PRIMARY KEY, p point, g geometry);
CREATE TABLE pairs (id int, Region varchar(9), v int, w int, PRIMARY KEY (Region, id));
CREATE TABLE odd_keys (id int, bu bigint unsigned, money decimal(12,8), bn binary(3), e enum('x','y'), d date, dt datetime(3), ts timestamp, PRIMARY KEY (bu, money, bn, e, d, dt, ts));
CREATE TABLE moved (id int PRIMARY KEY, v int);
CREATE TABLE keyless (id int, v int);
CREATE TABLE last (id int PRIMARY KEY);
-- Both programs start here.
SET sql_mode = '';
INSERT INTO numbers VALUES (1, -128, 255, -32768, 16777215, 4294967295, -9223372036854775808, 9223372036854775807, 42, true,
  -99999999999999999999999999999999999.999999999999999999999999999999, -9999999999, 100.10, 0.1, -1.7976931348623157e308, 1, 4097, 5);
INSERT INTO numbers (id, bu, wide, money, f, d, b1, b64) VALUES (2, 18446744073709551615, 0.000000000000000000000000000001, 99, 16777216, 1e21, 0, 18446744073709551615);
INSERT INTO numbers (id, money, f, d) VALUES (3, -1.28, 1e-4, 1e7);
UPDATE numbers SET t = 5, money = NULL WHERE id = 3;
DELETE FROM numbers WHERE id = 1;
INSERT INTO times VALUES (1, 2024, '2024-02-29', '01:02:03', '23:59:59.000001', '2024-01-02 03:04:05', '2024-01-02 03:04:05.100', '1969-12-31 23:59:59.999999',
  '2038-01-19 03:14:07', '2025-07-18 20:25:10.120');
INSERT INTO times (id, y, d, dt, ts) VALUES (2, 0, '0000-00-00', '0000-00-00 00:00:00', '0000-00-00 00:00:00');
INSERT INTO times (id, d, dt, ts3) VALUES (3, '1000-01-01', '9999-12-31 23:59:59', '2001-01-01 00:00:00');
INSERT INTO texts VALUES (1, 'ab ', 'quote " slash \\ tab \t nul \0 界 😀', 'plain', '', 0x41424344, 0x00FF8000, 0xC328FFFE, 'paid', 'a,c', '{"a": [1, -2.5, null, true, "é"]}', 1);
INSERT INTO texts (id, l, bn, e, s, j, preset) VALUES (2, 'é', 0x41, 'no member', '', '[1e20]', NULL);
INSERT INTO texts (id) VALUES (3);
INSERT INTO shapes VALUES (1, POINT(1.5, -2), ST_GeomFromText('POLYGON((0 0, 4 0, 4 4, 0 0), (1 1, 2 1, 2 2, 1 1))', 3857)),
  (2, NULL, ST_GeomFromText('GEOMETRYCOLLECTION(MULTIPOINT(1 2, 3 4), LINESTRING(0 0, 0.25 1e10))'));
BEGIN;
INSERT INTO pairs VALUES (1, 'north', 0, 0), (2, '界😀', 0, 0), (3, '', 0, 0), (4, CONCAT('😀😀', CHAR(31)), 0, 0), (5, 'east', 0, 0), (6, '🌍', 0, 0);
UPDATE pairs SET v = 1 WHERE id < 4;
DELETE FROM pairs WHERE id = 2;
COMMIT;
INSERT INTO odd_keys VALUES (1, 1, 5, 'abc', 'x', '2024-01-02', '2024-01-02 03:04:05.100', '2024-01-02 03:04:05'),
  (2, 18446744073709551615, 0.00000012, 'def', 'y', '1960-01-02', '2024-01-02 03:04:05', '2024-01-02 03:04:05'),
  (3, 3, -1.5, 'a', 'y', '2024-01-03', '2024-01-02 03:04:05', '2024-01-02 03:04:06');
INSERT INTO moved VALUES (1, 0);
UPDATE moved SET id = 2;
INSERT INTO keyless VALUES (1, 0);
CREATE TABLE later (id int unsigned PRIMARY KEY, v varchar(5), e enum('a'), at datetime(3), b blob, n decimal(5,2));
ALTER TABLE later ADD w text;
ALTER TABLE later ADD INDEX v (v);
TRUNCATE later;
DROP TABLE later;
