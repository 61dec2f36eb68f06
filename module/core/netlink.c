// SPDX-License-Identifier: GPL-2.0-only
/*
 * Generic netlink, for monitoring clients.
 *
 * Anyone may learn that a session exists, and its type, back end and state: a user who is told
 * "busy" needs that much. Whose it is and what it counts go only to its own user and to
 * CAP_PERFMON, since event counts are a side channel and /proc may hide processes. A multicast
 * cannot tell its listeners apart, so notifications carry only the public attributes.
 */
#include <net/genetlink.h>

#include "netlink.h"
#include "session.h"

static struct genl_family family;

static int put_public_attributes(struct sk_buff *skb, struct pmuskid_session *session)
{
	return nla_put_u64_64bit(skb, PMUSKID_ATTR_ID, session->id, PMUSKID_ATTR_PAD) ||
	       nla_put_string(skb, PMUSKID_ATTR_KIND, session->type->name) ||
	       nla_put_u32(skb, PMUSKID_ATTR_BACKEND, session->backend) ||
	       nla_put_u32(skb, PMUSKID_ATTR_STATE, session->state) ||
	       nla_put_u32(skb, PMUSKID_ATTR_REASON, atomic_read(&session->abort_reason));
}

static int put_private_attributes(struct sk_buff *skb, struct pmuskid_session *session)
{
	struct pmuskid_stats stats;

	pmuskid_session_get_stats(session, &stats);
	return nla_put_u32(skb, PMUSKID_ATTR_PID, pid_vnr(session->owner)) ||
	       nla_put_u32(skb, PMUSKID_ATTR_UID,
			   from_kuid_munged(current_user_ns(), session->uid)) ||
	       nla_put_string(skb, PMUSKID_ATTR_COMM, session->comm) ||
	       (session->target &&
		nla_put_u32(skb, PMUSKID_ATTR_TARGET, pid_vnr(session->target))) ||
	       nla_put(skb, PMUSKID_ATTR_COUNTER, sizeof(session->counter), &session->counter) ||
	       nla_put_u64_64bit(skb, PMUSKID_ATTR_PERIOD, session->period, PMUSKID_ATTR_PAD) ||
	       nla_put_u64_64bit(skb, PMUSKID_ATTR_AGE, ktime_get_ns() - session->created,
				 PMUSKID_ATTR_PAD) ||
	       nla_put(skb, PMUSKID_ATTR_STATS, sizeof(stats), &stats);
}

static bool may_read_private_attributes(const struct sk_buff *request, kuid_t owner)
{
	return uid_eq(NETLINK_CREDS(request)->uid, owner) ||
	       netlink_capable(request, CAP_PERFMON) || netlink_capable(request, CAP_SYS_ADMIN);
}

struct dump {
	struct sk_buff *skb;
	struct netlink_callback *callback;
};

static int dump_session(struct pmuskid_session *session, void *context)
{
	struct dump *dump = context;
	struct netlink_callback *callback = dump->callback;
	void *header = genlmsg_put(dump->skb, NETLINK_CB(callback->skb).portid,
				   callback->nlh->nlmsg_seq, &family, NLM_F_MULTI, PMUSKID_CMD_GET);

	if (!header || put_public_attributes(dump->skb, session) ||
	    (may_read_private_attributes(callback->skb, session->uid) &&
	     put_private_attributes(dump->skb, session))) {
		genlmsg_cancel(dump->skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(dump->skb, header);
	callback->args[0] = session->id;
	return 0;
}

static int dump_sessions(struct sk_buff *skb, struct netlink_callback *callback)
{
	pmuskid_visit_sessions(callback->args[0], dump_session, &(struct dump){ skb, callback });
	return skb->len;
}

static void multicast_change(struct pmuskid_session *session, enum pmuskid_change change)
{
	struct sk_buff *skb;
	void *header;

	if (!genl_has_listeners(&family, &init_net, 0))
		return;
	skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	header = skb ? genlmsg_put(skb, 0, 0, &family, 0, PMUSKID_CMD_CHANGE) : NULL;
	if (!header || nla_put_u32(skb, PMUSKID_ATTR_CHANGE, change) ||
	    put_public_attributes(skb, session)) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	genlmsg_multicast(&family, skb, 0, 0, GFP_KERNEL);
}

static const struct genl_small_ops operations[] = {
	{ .cmd = PMUSKID_CMD_GET, .dumpit = dump_sessions },
};

static const struct genl_multicast_group groups[] = {
	{ .name = PMUSKID_GENL_GROUP },
};

static struct genl_family family __ro_after_init = {
	.name = PMUSKID_GENL_NAME,
	.version = PMUSKID_ABI_VERSION,
	.module = THIS_MODULE,
	.parallel_ops = true,
	.small_ops = operations,
	.n_small_ops = ARRAY_SIZE(operations),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int __init pmuskid_netlink_init(void)
{
	pmuskid_session_listener = multicast_change;
	return genl_register_family(&family);
}

void pmuskid_netlink_exit(void)
{
	genl_unregister_family(&family);
}
