// SPDX-License-Identifier: GPL-2.0-only
/* Injects a fault as it loads, to verify that scripts/vm reports it. */
#include <linux/module.h>
#include <linux/slab.h>

static char *fault = "warning";
module_param(fault, charp, 0);
MODULE_PARM_DESC(fault, "warning; or, for the debug kernel, overrun, shift, sleep or leak");

static int __init fault_injection_init(void)
{
	size_t size = 32;
	char *buffer;

	OPTIMIZER_HIDE_VAR(size);
	buffer = kzalloc(size, GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;

	WARN(!strcmp(fault, "warning"), "injected warning\n");
	if (!strcmp(fault, "overrun"))
		pr_info("read %d\n", READ_ONCE(buffer[size]));
	if (!strcmp(fault, "shift"))
		pr_info("shifted to %d\n", 1 << size);
	if (!strcmp(fault, "sleep")) {
		preempt_disable();
		might_sleep();
		preempt_enable();
	}
	/* Leak several buffers, since a stale pointer on a stack can hide one from kmemleak. */
	for (int i = 0; i < 16 && !strcmp(fault, "leak"); i++)
		buffer = kzalloc(size, GFP_KERNEL);
	kfree(buffer);
	return 0;
}
module_init(fault_injection_init);

static void __exit fault_injection_exit(void)
{
}
module_exit(fault_injection_exit);

MODULE_DESCRIPTION("Fault injection for test guests");
MODULE_LICENSE("GPL");
