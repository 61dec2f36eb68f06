/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Rows of named values as text, CSV or JSON lines.
 *
 * printf() and a JSON tree each cost more for one value than decoding a whole sample does, so
 * numbers are formatted here, and each distinct string is escaped only once. The inline functions
 * let a constant key become a few moves.
 */
#ifndef PMUSKID_ROW_H
#define PMUSKID_ROW_H

#include "base/common.h"

#define ROW_BUFFER (1U << 16)
#define NR_QUADS 10000
#define FRAGMENT_BITS 12

struct fragment_key {
	uint64_t words[4];
};

/* Cached output that recurs, such as all the fields that describe one address. */
struct fragment {
	struct fragment_key key;
	size_t size;
	char *text;
};

struct row {
	enum pmuskid_format format;
	FILE *out;
	bool naming; /* CSV: print the keys in place of the values */
	bool first;  /* the next field needs no separator */
	int error;
	GHashTable *escaped; /* by the address of the text */
	size_t used;
	size_t fragment_start; /* in the buffer; SIZE_MAX once that has been flushed */
	struct fragment fragments[1 << FRAGMENT_BITS];
	char quads[4 * (NR_QUADS + 1)]; /* "0000" to "9999" */
	char buffer[ROW_BUFFER + 4];
};

struct row *row_new(enum pmuskid_format format, FILE *out);
void row_free(struct row *row);
void row_flush(struct row *row);
void row_put_long(struct row *row, const char *bytes, size_t size);

static __always_inline void row_put(struct row *row, const char *bytes, size_t size)
{
	if (G_UNLIKELY(size > ROW_BUFFER - row->used)) {
		row_put_long(row, bytes, size);
		return;
	}
	memcpy(row->buffer + row->used, bytes, size);
	row->used += size;
}

static __always_inline void row_puts(struct row *row, const char *text)
{
	row_put(row, text, strlen(text));
}

/*
 * Writes the output cached under @key and returns NULL. On a cache miss it returns a slot: the
 * caller writes the output, and then passes the slot to row_remember().
 */
static __always_inline struct fragment *row_repeat(struct row *row, struct fragment_key key)
{
	uint64_t hash = key.words[0] + 3 * key.words[1] + 5 * key.words[2] + 7 * key.words[3];
	struct fragment *fragment =
		&row->fragments[hash * 0x9e3779b97f4a7c15ULL >> (64 - FRAGMENT_BITS)];

	if (G_LIKELY(!memcmp(&fragment->key, &key, sizeof(key)) && fragment->size)) {
		row_put(row, fragment->text, fragment->size);
		row->first = false;
		return NULL;
	}
	fragment->key = key;
	fragment->size = 0;
	row->fragment_start = row->used;
	return fragment;
}

void row_remember(struct row *row, struct fragment *fragment);

void row_put_decimal(struct row *row, uint64_t value, unsigned int min_digits);
void row_put_signed(struct row *row, int64_t value);
void row_put_hex(struct row *row, uint64_t value);

/* Untrusted text, escaped for the format and cached by address: it must outlive @row. */
void row_put_text(struct row *row, const char *text);

/* Begins a field, and says whether its value is to follow. An unknown one is null, empty or left out. */
static __always_inline bool row_key(struct row *row, const char *key, bool known)
{
	if (row->format == PMUSKID_FORMAT_TEXT && !known)
		return false;
	if (!row->first)
		row_put(row, row->format == PMUSKID_FORMAT_TEXT ? " " : ",", 1);
	row->first = false;
	if (row->format == PMUSKID_FORMAT_CSV) {
		if (row->naming)
			row_puts(row, key);
		return known && !row->naming;
	}
	if (row->format == PMUSKID_FORMAT_TEXT) {
		row_puts(row, key);
		row_puts(row, "=");
		return true;
	}
	row_puts(row, "\"");
	row_puts(row, key);
	row_puts(row, "\":");
	if (!known)
		row_puts(row, "null");
	return known;
}

static __always_inline void row_quote(struct row *row)
{
	if (row->format == PMUSKID_FORMAT_JSON)
		row_puts(row, "\"");
}

static __always_inline void row_number(struct row *row, const char *key, bool known, uint64_t value)
{
	if (row_key(row, key, known))
		row_put_decimal(row, value, 1);
}

static __always_inline void row_signed(struct row *row, const char *key, bool known, int64_t value)
{
	if (row_key(row, key, known))
		row_put_signed(row, value);
}

static __always_inline void row_address(struct row *row, const char *key, bool known,
					uint64_t value)
{
	if (!row_key(row, key, known))
		return;
	row_quote(row);
	row_put_hex(row, value);
	row_quote(row);
}

/* NULL is unknown. */
static __always_inline void row_text(struct row *row, const char *key, const char *text)
{
	if (row_key(row, key, text))
		row_put_text(row, text);
}

/* As row_text(), for @text that is freed or changed before row_free(). */
void row_add_string(struct row *row, const char *key, const char *text);

/* PMUSKID_UNKNOWN is unknown. */
static inline void row_add_integer(struct row *row, const char *key, int64_t value)
{
	row_signed(row, key, value != PMUSKID_UNKNOWN, value);
}

/* Ends the line of CSV or text. */
void row_end(struct row *row);

/*
 * Prints a CSV header and @row_count rows; nothing if there are none. @add_fields adds the fields
 * of row @index, with the same keys each time. It is called twice for index 0.
 */
void print_csv(FILE *out, size_t row_count,
	       void (*add_fields)(struct row *row, size_t index, const void *context),
	       const void *context);

/* In text, the key alone if it is true. */
static __always_inline void row_flag(struct row *row, const char *key, bool known, bool value)
{
	if (row->format != PMUSKID_FORMAT_TEXT) {
		if (row_key(row, key, known))
			row_put(row, value ? "true" : "false", value ? 4 : 5);
	} else if (known && value) {
		row_puts(row, " ");
		row_puts(row, key);
	}
}

#endif
