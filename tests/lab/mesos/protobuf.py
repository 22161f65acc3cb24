"""Just enough of the protobuf wire format to speak to a Mesos master as an agent."""

import struct

VARINT, FIXED64, LENGTH_DELIMITED, FIXED32 = 0, 1, 2, 5
FIXED_SIZES = {FIXED64: 8, FIXED32: 4}
MORE = 0x80

Field = tuple[int, bytes | str | float]


def encode(*fields: Field) -> bytes:
    """A message from (field number, value) pairs. Nested messages are given as bytes."""
    return b"".join(_encode_field(number, value) for number, value in fields)


def field(message: bytes, *path: int) -> bytes:
    """The length-delimited field at a path of field numbers, or nothing."""
    if not path:
        return message
    offset = 0
    while offset < len(message):
        key, offset = _read_varint(message, offset)
        number, wire_type = key >> 3, key & 7
        if wire_type in FIXED_SIZES:
            offset += FIXED_SIZES[wire_type]
            continue
        value, offset = _read_varint(message, offset)
        if wire_type == LENGTH_DELIMITED:
            if number == path[0]:
                return field(message[offset : offset + value], *path[1:])
            offset += value
    return b""


def _encode_field(number: int, value: bytes | str | float) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3 | VARINT) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | FIXED64) + struct.pack("<d", value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | LENGTH_DELIMITED) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < MORE else bytes([value % MORE | MORE]) + _varint(value >> 7)


def _read_varint(data: bytes, offset: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[offset]
        value, shift, offset = value | byte % MORE << shift, shift + 7, offset + 1
        if byte < MORE:
            return value, offset
