// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/mman.h>

#include "base/log.h"
#include "thread_counter.h"

#ifdef __aarch64__
#define CONFIG1_USER_ACCESS (1 << 1)
#define USER_ACCESS_SETTING "'sysctl kernel.perf_user_access=1'"
#else
#define CONFIG1_USER_ACCESS 0
#define USER_ACCESS_SETTING "1 in /sys/bus/event_source/devices/cpu/rdpmc"
#endif

void thread_counter_close(struct thread_counter *counter)
{
	for (unsigned int i = 0; i < counter->group.fd_count && counter->pages[i]; i++)
		munmap(counter->pages[i], getpagesize());
	counter_group_close(&counter->group);
}

bool thread_counter_read_all(const struct thread_counter *counter, uint64_t *count)
{
	bool is_direct = false;

	*count = 0;
	for (unsigned int i = 0; i < counter->group.fd_count; i++) {
		uint64_t event_count;

		is_direct |= read_event_page(counter->pages[i], &event_count);
		*count += event_count;
	}
	return is_direct || counter_group_read(&counter->group, count);
}

static int map_pages(struct thread_counter *counter, const char *event_name)
{
	for (unsigned int i = 0; i < counter->group.fd_count; i++) {
		void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED | MAP_POPULATE,
				  counter->group.fds[i], 0);

		if (page == MAP_FAILED)
			return fail_errno("cannot map the counter of %s", event_name);
		counter->pages[i] = page;
	}
	return 0;
}

int thread_counter_open(struct thread_counter *counter, const struct pmuskid_event *event,
			bool warn)
{
	struct pmuskid_event direct_event = *event;
	bool is_direct = false;
	uint64_t count;
	int err;

	for (unsigned int i = 0; i < event->nr_encodings; i++)
		direct_event.encodings[i].perf.config1 |= CONFIG1_USER_ACCESS;
	err = counter_group_open(&counter->group, &direct_event, 0, 0);
	if (!err)
		err = map_pages(counter, event->name);
	if (!err && !counter_group_read(&counter->group, &count))
		err = fail(-EBUSY, "no counter is free for %s; a region needs two for each event",
			   event->name);
	if (err) {
		thread_counter_close(counter);
		return err;
	}
	for (unsigned int i = 0; i < counter->group.fd_count; i++)
		is_direct |= counter->pages[i]->index != 0;
	if (warn && !is_direct)
		log_info("counters are read by system call; allow direct reads with %s",
			 USER_ACCESS_SETTING);
	return 0;
}
