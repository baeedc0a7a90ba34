-- The members of ENUM and SET.
CREATE TABLE t (a enum('', 'it''s', "say ""hi""", 'a,b', 'x)y', ' lead', 'trail  ', 'new\nline', 'back\\slash', 'tab\t', '\%', 'a\Z', '已完成'),
  b set('é', 'ü') CHARSET latin1, c enum(x'41', 0x4243, b'1000100', 0b1000101, x'e5b7b2'), d enum(x'e9') CHARSET latin1);
CREATE TABLE wide (a enum('a ', 'é') CHARSET ucs2, b enum(x'00410020') CHARSET utf16, c set('周三') CHARSET gbk, d enum('a ', 'é') CHARSET binary);
CREATE TABLE emoji (a enum('😀', 'why?'), b set('a😀') CHARSET utf16);
CREATE TABLE copied SELECT * FROM emoji;
DROP TABLE t, wide, emoji, copied;
SET sql_mode = 'NO_BACKSLASH_ESCAPES';
CREATE TABLE plain (a enum('a\', 'b\n'));
CREATE TABLE plain_copy SELECT * FROM plain;
SET sql_mode = '';
CREATE TABLE old (a enum('已', 'b')) CHARSET utf8;
ALTER TABLE old CONVERT TO CHARSET utf8mb4;
CREATE TABLE old2 (a enum('é', 'b')) CHARSET latin1;
-- may-lose: old2
ALTER TABLE old2 CONVERT TO CHARSET utf8mb4;

-- on: 8.0 8.4 9.6 mariadb
CREATE TABLE bytes (a enum(x'ff10', 'b') CHARSET binary, b enum('😀') CHARSET binary, c enum('nul\0'));
DROP TABLE bytes;

-- A label that its character set cannot hold.
CREATE TABLE lossy (a enum('已a', 'é') CHARSET latin1, b enum('😀') CHARSET utf8, c enum('한', '周') CHARSET gbk, d enum('é') CHARSET ascii);

SET character_set_connection = latin1;
CREATE TABLE through (a enum('已a', 'é'));
SET NAMES utf8;
CREATE TABLE narrow (a enum('😀'));
