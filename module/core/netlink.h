/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_NETLINK_H
#define PMUSKID_NETLINK_H

int pmuskid_netlink_init(void);
void pmuskid_netlink_exit(void);

#endif
