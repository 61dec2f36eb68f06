// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/log.h"
#include "source.h"

static char *get_current_file_name(const struct perfdata *data)
{
	unsigned int part_index = data->source->part_index;

	if (part_index)
		return g_strdup_printf("%s/data.%u", data->name, part_index - 1);
	return g_strconcat(data->name, data->source->is_directory ? "/data" : "", NULL);
}

int fail_at_offset(const struct perfdata *data, uint64_t offset)
{
	g_autofree char *name = get_current_file_name(data);

	return fail(-EBADMSG, "%s is damaged at offset %" PRIu64 ": %s", name, offset,
		    pmuskid_error());
}

void mark_truncated(struct perfdata *data, uint64_t offset)
{
	g_autofree char *name = get_current_file_name(data);

	if (!data->truncated)
		log_info("%s was cut short at offset %" PRIu64 "; reading what comes before", name,
			 offset);
	data->truncated = true;
}

int source_read_bytes(const struct perfdata *data, void *buffer, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t read_size =
			TEMP_FAILURE_RETRY(pread(data->source->fd, (char *)buffer + done,
						 size - done, (off_t)(offset + done)));

		if (read_size < 0)
			return fail_errno("cannot read %s", data->name);
		if (!read_size)
			return fail_malformed(data, offset + done,
					      "the file ends inside its header");
		done += read_size;
	}
	return 0;
}

int source_read_section(const struct perfdata *data, struct file_section section, GBytes **bytes)
{
	g_autofree void *buffer = g_try_malloc(section.size + 1);
	int err;

	if (!buffer)
		return fail_malformed(data, section.offset, "a section is too large to hold");
	err = source_read_bytes(data, buffer, section.size, section.offset);
	if (!err)
		*bytes = g_bytes_new_take(g_steal_pointer(&buffer), section.size);
	return err;
}

int find_event_by_id(const struct perfdata *data, uint64_t id)
{
	/* Records that perf synthesizes have id 0 and the first event's layout. */
	if (data->nr_events == 1 || (data->nr_events && !id))
		return 0;
	return GPOINTER_TO_INT(
		       g_hash_table_lookup(data->source->event_by_id, GSIZE_TO_POINTER(id))) -
	       1;
}
