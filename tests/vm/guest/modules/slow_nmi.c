// SPDX-License-Identifier: GPL-2.0-only
/* An NMI handler of a set length, like the one that polls firmware for errors on servers. */
#include <linux/module.h>

#include <asm/nmi.h>

static unsigned long instructions;
module_param(instructions, ulong, 0444);
MODULE_PARM_DESC(instructions, "length of the handler");

static bool claim;
module_param(claim, bool, 0);
MODULE_PARM_DESC(claim, "report every NMI as handled");

static notrace int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	unsigned long iteration_count = instructions / 2;

	if (iteration_count)
		asm volatile("1: dec %0; jnz 1b" : "+r"(iteration_count));
	return claim;
}

static int __init slow_nmi_init(void)
{
	return register_nmi_handler(NMI_LOCAL, handle_nmi, 0, KBUILD_MODNAME);
}
module_init(slow_nmi_init);

static void __exit slow_nmi_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
module_exit(slow_nmi_exit);

MODULE_DESCRIPTION("Slow NMI handler for test guests");
MODULE_LICENSE("GPL");
