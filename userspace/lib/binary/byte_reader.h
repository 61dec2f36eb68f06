/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Little-endian values from untrusted bytes. A read past the end gives 0 and empties the reader. */
#ifndef PMUSKID_BINARY_BYTE_READER_H
#define PMUSKID_BINARY_BYTE_READER_H

#include "base/common.h"

struct byte_reader {
	const uint8_t *next;
	size_t size; /* that remains */
};

/* Returns NULL if fewer than @size bytes remain. */
static inline const void *read_bytes(struct byte_reader *reader, size_t size)
{
	const void *bytes = reader->next;

	if (!reader->size || size > reader->size) {
		reader->size = 0;
		return NULL;
	}
	reader->next += size;
	reader->size -= size;
	return bytes;
}

/* A reader of the next @size bytes */
static inline struct byte_reader read_block(struct byte_reader *reader, size_t size)
{
	const uint8_t *bytes = read_bytes(reader, size);

	return (struct byte_reader){ bytes, bytes ? size : 0 };
}

static inline uint64_t read_unsigned(struct byte_reader *reader, size_t size)
{
	const void *bytes = read_bytes(reader, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, MIN(size, sizeof(value)));
	return value;
}

static inline uint64_t read_leb128(struct byte_reader *reader, bool is_signed)
{
	uint64_t value = 0, byte = 0x80;
	unsigned int shift = 0;

	for (; byte & 0x80 && shift < 64; shift += 7) {
		byte = read_unsigned(reader, 1);
		value |= (byte & 0x7f) << shift;
	}
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

/* Returns "" if the string has no terminator. */
static inline const char *read_c_string(struct byte_reader *reader)
{
	size_t length = reader->next ? strnlen((const char *)reader->next, reader->size) : 0;

	return read_bytes(reader, length + 1) ?: "";
}

#endif
