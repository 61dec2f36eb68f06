// SPDX-License-Identifier: GPL-2.0-only
/*
 * Times each call of a routine, net of interrupts, and prints the statistics.
 *
 *	cc region.c $(pkg-config --cflags --libs pmuskid) && sudo ./a.out
 *
 * While a program runs, "pmuskid time -p PID" shows the same from outside.
 */
#include <pmuskid/region.h>

static volatile double result;

static void sum_series(void)
{
	double sum = 0;

	for (int i = 1; i <= 10000; i++)
		sum += 1.0 / ((double)i * i) + result;
	result = 1 / sum;
}

int main(void)
{
	struct pmuskid_meter *meter = NULL;
	struct pmuskid_region *region;
	int err = pmuskid_meter_open(NULL, &meter);

	if (!err)
		err = pmuskid_region_get(meter, "series", &region);
	for (int call = 0; !err && call < 200; call++) {
		struct pmuskid_span span;

		pmuskid_region_begin(region, &span);
		sum_series();
		pmuskid_region_end(&span);

		if (span.timing.disturbed)
			printf("call %d: %llu ns, and %llu ns net\n", call,
			       span.timing.gross[PMUSKID_NS], span.timing.net[PMUSKID_NS]);
	}
	if (!err)
		err = pmuskid_regions_print(0, PMUSKID_FORMAT_TEXT, stdout);
	if (err)
		fprintf(stderr, "%s\n", pmuskid_error());
	pmuskid_meter_close(meter);
	return err ? 1 : 0;
}
