"""Usage: read_avro.py REGISTRY IN. Each line of IN is a topic, a key and a value, in base64. Prints each row without its NULLs."""
import base64
import sys

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext


def members(record):
    return " ".join(f"{name}={show(value)}" for name, value in record.items() if value is not None)


def show(value):
    if isinstance(value, dict):
        return f"({members(value)})"
    return value.hex() if isinstance(value, bytes) else str(value)


sys.stdout.reconfigure(encoding="utf-8")
read = AvroDeserializer(SchemaRegistryClient({"url": sys.argv[1]}))
for line in open(sys.argv[2]):
    topic, key, value = line.strip().split(",")
    key = read(base64.b64decode(key), SerializationContext(topic, MessageField.KEY))
    if not value:
        print(key["id"], "tombstone")
        continue
    change = read(base64.b64decode(value), SerializationContext(topic, MessageField.VALUE))
    print(key["id"], change["op"], members(change["after"] or change["before"]))
