// SPDX-License-Identifier: GPL-2.0-only
/*
 * For PEBS and IBS, perf passes the overflow handler a copy of the registers with the record's
 * values, and NMI entry does not set get_irq_regs(). So an NMI handler that runs before perf's
 * saves a pointer to the interrupted registers.
 */
#include <linux/hardirq.h>

#include <asm/nmi.h>

#include "nmi_regs.h"

#define HANDLER_NAME "pmuskid landing"

static DEFINE_PER_CPU(struct pt_regs *, nmi_regs);
static DEFINE_MUTEX(user_count_lock);
static unsigned int user_count;

static int save_nmi_regs(unsigned int type, struct pt_regs *regs)
{
	__this_cpu_write(nmi_regs, regs);
	return NMI_DONE;
}

struct pt_regs *pmuskid_get_nmi_regs(void)
{
	return in_nmi() ? __this_cpu_read(nmi_regs) : NULL;
}

int pmuskid_nmi_regs_enable(void)
{
	int err = 0;

	mutex_lock(&user_count_lock);
	if (!user_count)
		err = register_nmi_handler(NMI_LOCAL, save_nmi_regs, NMI_FLAG_FIRST, HANDLER_NAME);
	if (!err)
		user_count++;
	mutex_unlock(&user_count_lock);
	return err;
}

void pmuskid_nmi_regs_disable(void)
{
	mutex_lock(&user_count_lock);
	if (!--user_count)
		unregister_nmi_handler(NMI_LOCAL, HANDLER_NAME);
	mutex_unlock(&user_count_lock);
}
