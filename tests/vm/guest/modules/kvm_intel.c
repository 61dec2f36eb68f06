// SPDX-License-Identifier: GPL-2.0-only
/*
 * The real kvm_intel does not load on an emulated CPU, which has no VMX. This
 * stub has only its name, which is what pmuskid watches for.
 */
#include <linux/module.h>

MODULE_DESCRIPTION("Stub of kvm_intel in test guests");
MODULE_LICENSE("GPL");
