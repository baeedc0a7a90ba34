-- MariaDB logs VECTOR as VARBINARY. It arrives as MySQL's does, and a true VARBINARY stays one.
-- needs: mariadb>=11.8
CREATE DATABASE c_mariadb_vector;
USE c_mariadb_vector;
CREATE TABLE embeddings (id INT PRIMARY KEY, small VECTOR(3), plain VARBINARY(12), large VECTOR(512) NOT NULL, label VARCHAR(9) CHARSET latin1, VECTOR INDEX (large));
INSERT INTO embeddings VALUES (1, VEC_FromText('[1, -2.5, 0]'), 'twelve bytes', VEC_FromText(CONCAT('[', REPEAT('0.25,', 511), '1]')), 'é');
INSERT INTO embeddings VALUES (2, NULL, NULL, VEC_FromText(CONCAT('[', REPEAT('0,', 511), '0]')), NULL);
UPDATE embeddings SET small = VEC_FromText('[3, 0, 0]') WHERE id = 2;
ALTER TABLE embeddings ADD later VECTOR(1) AFTER id;
UPDATE embeddings SET later = VEC_FromText('[0.5]');
DELETE FROM embeddings WHERE id = 1;
