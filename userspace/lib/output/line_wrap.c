// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/ioctl.h>

#include "line_wrap.h"

#define PIPE_WIDTH 100
#define MIN_COLUMNS 20
#define MAX_LABEL_LENGTH 12

/* The state behind pmuskid_text_open_wrapper() */
static thread_local struct {
	FILE *stream;
	FILE *terminal;
	GString *line; /* the text after the last newline */
} wrapper;

/* A stream from fopencookie() has no descriptor of its own. */
static int get_descriptor(FILE *out)
{
	return fileno(out == wrapper.stream ? wrapper.terminal : out);
}

int get_terminal_width(FILE *out)
{
	struct winsize size;

	return ioctl(get_descriptor(out), TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

int pmuskid_text_get_width(FILE *out)
{
	return get_terminal_width(out) ?: PIPE_WIDTH;
}

bool is_colour_enabled(FILE *out)
{
	const char *off = getenv("NO_COLOR");

	return isatty(get_descriptor(out)) && !(off && *off);
}

/* The length in bytes of the words of @text that fit in @columns; at least one word. */
static size_t find_line_break(const char *text, int columns)
{
	const char *cursor = text, *space = NULL;
	bool has_word = false;

	for (; *cursor && *cursor != '\n'; cursor++) {
		/* Colour escapes and UTF-8 continuation bytes occupy no column. */
		if (cursor[0] == '\033' && cursor[1] == '[' &&
		    cursor[2 + strspn(cursor + 2, "0123456789;")] == 'm') {
			cursor = strchr(cursor, 'm');
			continue;
		}
		if (*cursor == ' ' && has_word && cursor[-1] != ' ' && (columns >= 0 || !space))
			space = cursor;
		has_word |= *cursor != ' ';
		columns -= (*cursor & 0xc0) != 0x80;
		if (columns < 0 && space)
			return space - text;
	}
	return cursor - text;
}

void pmuskid_text_wrap(FILE *out, const char *text, int column, int indent, int width)
{
	for (;; column = indent) {
		size_t length = find_line_break(text, MAX(width - column, MIN_COLUMNS));

		fprintf(out, "%.*s\n", (int)length, text);
		text += length + strspn(text + length, " ");
		if (!*text)
			return;
		text += *text == '\n';
		fprintf(out, "%*s", indent, "");
	}
}

/* Aligns with the text after a label such as "Note:", or else indents by two columns. */
static int get_hanging_indent(const char *line, int width)
{
	size_t start = strspn(line, " "), end = start + strcspn(line + start, " ");

	if (end > start && end < MAX_LABEL_LENGTH && line[end - 1] == ':')
		start = end + strspn(line + end, " ");
	else
		start += 2;
	return (int)MIN(start, (size_t)width / 2);
}

static ssize_t write_wrapped(void *, const char *bytes, size_t size)
{
	int width = pmuskid_text_get_width(wrapper.terminal);
	char *end;

	g_string_append_len(wrapper.line, bytes, (gssize)size);
	while ((end = strchr(wrapper.line->str, '\n'))) {
		*end = '\0';
		pmuskid_text_wrap(wrapper.terminal, wrapper.line->str, 0,
				  get_hanging_indent(wrapper.line->str, width), width);
		g_string_erase(wrapper.line, 0, end + 1 - wrapper.line->str);
	}
	return fflush(wrapper.terminal) ? 0 : (ssize_t)size;
}

static int close_wrapper(void *)
{
	int ret = fputs(wrapper.line->str, wrapper.terminal);

	g_string_free(wrapper.line, TRUE);
	wrapper.stream = NULL;
	return ret < 0 ? EOF : 0;
}

FILE *pmuskid_text_open_wrapper(FILE *out)
{
	const cookie_io_functions_t functions = { .write = write_wrapped, .close = close_wrapper };

	if (wrapper.stream || !get_terminal_width(out))
		return NULL;
	wrapper.stream = fopencookie(NULL, "w", functions);
	if (!wrapper.stream)
		return NULL;
	wrapper.terminal = out;
	wrapper.line = g_string_new(NULL);
	setlinebuf(wrapper.stream);
	return wrapper.stream;
}
