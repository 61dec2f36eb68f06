// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/array.h"
#include "position.h"

/* The register that holds the remaining iterations, as <asm/perf_regs.h> numbers it: r15 or x23. */
#define ITERATIONS_REGISTER 23

static int compare_step_offset(const void *key, const void *element)
{
	uint64_t offset = *(const uint64_t *)key;
	const struct probe_step *step = element;

	return COMPARE(offset, step->offset);
}

static ssize_t find_step(const struct probe *probe, uint64_t address)
{
	uint64_t offset = address - (uintptr_t)probe->code;
	const struct probe_step *step = bsearch(&offset, probe->steps->data, probe->steps->len,
						sizeof(*step), compare_step_offset);

	return step && probe->is_straight_line ? step - probe_get_step(probe, 0) : -1;
}

bool probe_contains_address(const struct probe *probe, uint64_t address)
{
	uint64_t offset = address - (uintptr_t)probe->code;

	return offset >= probe_get_step(probe, 0)->offset &&
	       offset <= probe_get_step(probe, probe->steps->len - 1)->offset;
}

/* For a @step after @last_uncounted, @iteration_count already includes its own iteration. */
static int64_t get_step_position(const struct probe *probe, ssize_t step, uint64_t iteration_count,
				 ssize_t last_uncounted)
{
	if (step < 0 || (step > last_uncounted && !iteration_count))
		return PMUSKID_UNKNOWN;
	if (step < probe->loop_start)
		return step;
	return (int64_t)(iteration_count - (step > last_uncounted)) * probe->loop_length + step;
}

/*
 * The loop ends at its first poll after the interrupt, so its iteration count identifies the
 * iteration of the landing, however long the skid. This needs no register from the sample, which
 * perf may have overwritten with those of the PEBS record.
 */
int64_t probe_get_landing_position(const struct probe *probe, uint64_t address,
				   uint64_t iteration_count)
{
	return get_step_position(probe, find_step(probe, address), iteration_count,
				 probe->poll_step);
}

int64_t probe_get_record_position(const struct probe *probe, const struct pmuskid_sample *sample,
				  bool is_exact, uint64_t max_iterations)
{
	ssize_t step = find_step(probe, sample->ip);
	int64_t position;
	uint64_t remaining_count;

	if (max_iterations == 1)
		position = get_step_position(probe, step, 0, SSIZE_MAX);
	/* A record holds the registers as its instruction left them. */
	else if (pmuskid_regs_get(&sample->regs, ITERATIONS_REGISTER, &remaining_count) &&
		 remaining_count <= max_iterations)
		position = get_step_position(probe, step, max_iterations - remaining_count,
					     probe->decrement_step - is_exact);
	else
		return PMUSKID_UNKNOWN;
	return position == PMUSKID_UNKNOWN || is_exact ? position : position - 1;
}

static const struct probe_step *get_step_at_position(const struct probe *probe, int64_t position,
						     uint64_t *iteration)
{
	*iteration = position < probe->loop_start ?
			     0 :
			     (position - probe->loop_start) / probe->loop_length;
	return probe_get_step(probe, position - *iteration * probe->loop_length);
}

int64_t probe_count_events_before(const struct probe *probe, int64_t position)
{
	uint64_t iteration;
	const struct probe_step *step = get_step_at_position(probe, position, &iteration);

	return (int64_t)(step->prior_event_count + iteration * probe->loop_event_count);
}

int64_t probe_get_event_position(const struct probe *probe, int64_t number)
{
	int64_t before_loop = probe_get_step(probe, probe->loop_start)->prior_event_count,
		iteration = 0;
	size_t low = 0, high = probe->steps->len - 1;

	if (number < 1 || (number > before_loop && !probe->loop_event_count))
		return PMUSKID_UNKNOWN;
	if (number > before_loop)
		iteration = (number - before_loop - 1) / probe->loop_event_count;
	number -= iteration * probe->loop_event_count;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (probe_get_step(probe, middle)->prior_event_count +
			    probe_get_step(probe, middle)->is_event <
		    number)
			low = middle + 1;
		else
			high = middle;
	}
	return iteration * probe->loop_length + (int64_t)low;
}

int64_t probe_get_trigger_distance(const struct probe *probe, int64_t position)
{
	uint64_t iteration;

	for (int64_t current = position;
	     current >= probe->loop_start && position - current < probe->loop_length; current--) {
		if (get_step_at_position(probe, current, &iteration)->is_trigger)
			return position - current - 1;
	}
	return PMUSKID_UNKNOWN;
}

bool probe_has_syscall_between(const struct probe *probe, int64_t from, int64_t to)
{
	uint64_t iteration;

	for (int64_t current = from; probe->has_syscall && current < to; current++) {
		if (get_step_at_position(probe, current, &iteration)->is_syscall)
			return true;
	}
	return false;
}
