// SPDX-License-Identifier: GPL-2.0-only
/*
 * Samples a loop in this program, and prints where the first interrupts landed.
 *
 *	cc sample.c $(pkg-config --cflags --libs pmuskid) && ./a.out [EVENT]
 */
#include <inttypes.h>
#include <string.h>

#include <pmuskid/session.h>

#define MAX_PRINTED 10

static int print_sample(const struct pmuskid_sample *sample, unsigned int encoding, void *context)
{
	int *sample_count = (int *)context;

	if (++*sample_count > MAX_PRINTED)
		return 0;
	printf("landing 0x%" PRIx64, sample->landing);
	if (sample->overshoot != PMUSKID_UNKNOWN)
		printf(", overshoot %" PRId64, sample->overshoot);
	putchar('\n');
	return 0;
}

static void run_workload(void)
{
	for (int i = 0; i < 1000000; i++)
		__asm__ volatile("");
}

int main(int argc, char **argv)
{
	struct pmuskid_session_options options;
	struct pmuskid_session *session = NULL;
	struct pmuskid_event event;
	int sample_count = 0, err;

	memset(&options, 0, sizeof(options));
	options.event = &event;
	err = pmuskid_event_choose(argc > 1 ? argv[1] : NULL, "instructions:u", &event);
	if (!err)
		err = pmuskid_session_open(&options, &session);
	if (!err)
		err = pmuskid_session_start(session);
	for (int round = 0; !err && sample_count < MAX_PRINTED && round < 10000; round++) {
		run_workload();
		err = pmuskid_session_read(session, print_sample, &sample_count);
	}
	if (err)
		fprintf(stderr, "%s\n", pmuskid_error());
	pmuskid_session_close(session);
	return err || !sample_count;
}
