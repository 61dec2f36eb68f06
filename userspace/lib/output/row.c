// SPDX-License-Identifier: LGPL-2.1-or-later
/* Buffering, numbers and escaping for row.h. */
#include "base/text.h"
#include "result/json.h"
#include "row.h"

#define MAX_DIGITS 20

static void free_string(void *string)
{
	g_string_free(string, TRUE);
}

struct row *row_new(enum pmuskid_format format, FILE *out)
{
	struct row *row = g_new0(struct row, 1);

	row->format = format;
	row->out = out;
	row->first = true;
	row->escaped = g_hash_table_new_full(NULL, NULL, NULL, free_string);
	for (size_t i = 0; i < NR_QUADS; i++) {
		for (size_t digit = 4, rest = i; digit--; rest /= 10)
			row->quads[4 * i + digit] = (char)('0' + rest % 10);
	}
	return row;
}

void row_free(struct row *row)
{
	for (size_t i = 0; i < G_N_ELEMENTS(row->fragments); i++)
		g_free(row->fragments[i].text);
	g_hash_table_unref(row->escaped);
	g_free(row);
}

static void write_bytes(struct row *row, const char *bytes, size_t size)
{
	if (!row->error && fwrite(bytes, 1, size, row->out) != size)
		row->error = fail_errno("cannot write the results");
}

void row_flush(struct row *row)
{
	write_bytes(row, row->buffer, row->used);
	row->used = 0;
	row->fragment_start = SIZE_MAX;
}

void row_remember(struct row *row, struct fragment *fragment)
{
	if (row->fragment_start > row->used || row->naming)
		return;
	fragment->size = row->used - row->fragment_start;
	fragment->text = g_realloc(fragment->text, fragment->size + 1);
	memcpy(fragment->text, row->buffer + row->fragment_start, fragment->size);
}

void row_put_long(struct row *row, const char *bytes, size_t size)
{
	row_flush(row);
	write_bytes(row, bytes, size);
}

static char *reserve_bytes(struct row *row, size_t size)
{
	if (G_UNLIKELY(size > ROW_BUFFER - row->used))
		row_flush(row);
	row->used += size;
	return row->buffer + row->used - size;
}

void row_put_decimal(struct row *row, uint64_t value, unsigned int min_digits)
{
	size_t quad_count = 0, digits, leading_zeros;
	uint16_t quads[MAX_DIGITS / 4];
	char *text;

	do {
		quads[quad_count++] = value % NR_QUADS;
		value /= NR_QUADS;
	} while (value || 4 * quad_count < min_digits);
	value = quads[--quad_count];
	digits = 1 + (value >= 10) + (value >= 100) + (value >= 1000);
	digits = MAX(digits + 4 * quad_count, min_digits);
	leading_zeros = 4 * (quad_count + 1) - digits;

	/* Every copy is of four bytes, so the first may write past @digits; the buffer is padded for that. */
	text = reserve_bytes(row, digits);
	memcpy(text, row->quads + 4 * value + leading_zeros, 4);
	for (text += 4 - leading_zeros; quad_count; text += 4)
		memcpy(text, row->quads + 4UL * quads[--quad_count], 4);
}

void row_put_signed(struct row *row, int64_t value)
{
	if (value < 0)
		row_puts(row, "-");
	row_put_decimal(row, value < 0 ? -(uint64_t)value : (uint64_t)value, 1);
}

void row_put_hex(struct row *row, uint64_t value)
{
	size_t length = 2 + (67 - __builtin_clzll(value | 1)) / 4;
	char *text = reserve_bytes(row, length);

	text[0] = '0';
	text[1] = 'x';
	for (; length > 2; value >>= 4)
		text[--length] = "0123456789abcdef"[value & 15];
}

static GString *escape_text(enum pmuskid_format format, const char *text)
{
	GString *escaped = g_string_new(NULL);
	g_autofree char *plain = NULL;

	if (format == PMUSKID_FORMAT_JSON) {
		json_auto_t *json = json_from_text(text);

		plain = json_dumps(json, JSON_ENCODE_ANY);
	} else {
		plain = pmuskid_text_escape(text);
	}
	if (format == PMUSKID_FORMAT_CSV)
		text_append_csv(escaped, plain);
	else
		g_string_append(escaped, plain);
	return escaped;
}

void row_put_text(struct row *row, const char *text)
{
	GString *escaped = g_hash_table_lookup(row->escaped, text);

	if (G_UNLIKELY(!escaped)) {
		escaped = escape_text(row->format, text);
		g_hash_table_insert(row->escaped, (void *)text, escaped);
	}
	row_put(row, escaped->str, escaped->len);
}

void row_add_string(struct row *row, const char *key, const char *text)
{
	g_autoptr(GString) escaped = NULL;

	if (!row_key(row, key, text))
		return;
	escaped = escape_text(row->format, text);
	row_put(row, escaped->str, escaped->len);
}

void row_end(struct row *row)
{
	row_puts(row, "\n");
	row->first = true;
}

void print_csv(FILE *out, size_t row_count,
	       void (*add_fields)(struct row *row, size_t index, const void *context),
	       const void *context)
{
	struct row *row = row_new(PMUSKID_FORMAT_CSV, out);

	for (size_t line = 0; row_count && line <= row_count; line++) {
		row->naming = !line;
		add_fields(row, line ? line - 1 : 0, context);
		row_end(row);
	}
	row_flush(row);
	row_free(row);
}
