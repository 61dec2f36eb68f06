// SPDX-License-Identifier: LGPL-2.1-or-later
/* Asking the module about its sessions, over generic netlink. */
#include <poll.h>

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include <pmuskid/status.h>

#include "base/cancel.h"
#include "base/log.h"

#define RECEIVE_BUFFER_SIZE (1 << 20)
#define CANCEL_POLL_INTERVAL_MS 200

typedef struct nl_sock nl_sock;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nl_sock, nl_socket_free)

static int fail_netlink(int err)
{
	if (err == -NLE_OBJ_NOTFOUND)
		return fail(
			-ENODEV,
			"the module is not loaded, or we are in another network namespace; run 'sudo modprobe pmuskid'");
	return fail(-EIO, "cannot ask the module: %s", nl_geterror(err));
}

/* Returns 0 or a libnl error. */
static int connect_socket(struct nl_sock **socket)
{
	*socket = nl_socket_alloc();
	return *socket ? genl_connect(*socket) : -NLE_NOMEM;
}

/* Numbers and structures alike; an attribute that is absent or shorter leaves zeros. */
#define COPY_ATTRIBUTE(name, field) \
	nla_memcpy(&(field), attributes[PMUSKID_ATTR_##name], sizeof(field))

static bool parse_session(struct nl_msg *message, struct pmuskid_session_status *session,
			  enum pmuskid_change *change)
{
	struct nlattr *attributes[PMUSKID_ATTR_END];

	if (genlmsg_parse(nlmsg_hdr(message), 0, attributes, PMUSKID_ATTR_END - 1, NULL))
		return false;
	*session = (struct pmuskid_session_status){ .target = -1,
						    .detailed = attributes[PMUSKID_ATTR_STATS] };
	COPY_ATTRIBUTE(CHANGE, *change);
	COPY_ATTRIBUTE(ID, session->id);
	COPY_ATTRIBUTE(KIND, session->kind);
	COPY_ATTRIBUTE(BACKEND, session->backend);
	COPY_ATTRIBUTE(STATE, session->state);
	COPY_ATTRIBUTE(REASON, session->reason);
	COPY_ATTRIBUTE(PID, session->pid);
	COPY_ATTRIBUTE(UID, session->uid);
	COPY_ATTRIBUTE(COMM, session->comm);
	COPY_ATTRIBUTE(TARGET, session->target);
	COPY_ATTRIBUTE(COUNTER, session->counter);
	COPY_ATTRIBUTE(PERIOD, session->period);
	COPY_ATTRIBUTE(AGE, session->age);
	COPY_ATTRIBUTE(STATS, session->stats);
	session->kind[sizeof(session->kind) - 1] = '\0';
	session->comm[sizeof(session->comm) - 1] = '\0';
	return true;
}

static int append_session(struct nl_msg *message, void *sessions)
{
	struct pmuskid_session_status session;
	enum pmuskid_change unused;

	if (parse_session(message, &session, &unused))
		g_array_append_val(sessions, session);
	return NL_OK;
}

int pmuskid_status_list(struct pmuskid_session_status **result, size_t *nr)
{
	g_autoptr(GArray) sessions = g_array_new(FALSE, FALSE, sizeof(**result));
	g_autoptr(nl_sock) socket = NULL;
	int ret = connect_socket(&socket);

	if (!ret)
		ret = genl_ctrl_resolve(socket, PMUSKID_GENL_NAME);
	if (ret < 0)
		return fail_netlink(ret);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, append_session, sessions);
	ret = genl_send_simple(socket, ret, PMUSKID_CMD_GET, PMUSKID_ABI_VERSION, NLM_F_DUMP);
	if (ret >= 0)
		ret = nl_recvmsgs_default(socket);
	if (ret < 0)
		return fail_netlink(ret);
	*result = g_array_steal(sessions, nr);
	return 0;
}

struct subscription {
	struct nl_sock *socket;
	pmuskid_change_fn on_change;
	void *context;
	int result;
	GHashTable *last_status_by_id;
};

/* A notification has only the public attributes, so the others are queried. */
static void add_private_attributes(struct subscription *subscription,
				   struct pmuskid_session_status *session)
{
	g_autofree struct pmuskid_session_status *sessions = NULL;
	struct pmuskid_session_status *last_status, notified = *session;
	gpointer key = GSIZE_TO_POINTER(session->id);
	size_t count = 0;

	pmuskid_status_list(&sessions, &count);
	for (size_t i = 0; i < count; i++) {
		if (sessions[i].id == session->id)
			g_hash_table_insert(subscription->last_status_by_id, key,
					    g_memdup2(&sessions[i], sizeof(*sessions)));
	}
	last_status = g_hash_table_lookup(subscription->last_status_by_id, key);
	if (!last_status)
		return;
	*session = *last_status;
	session->state = notified.state;
	session->reason = notified.reason;
}

/* The lookup has its own socket, because libnl would discard notifications while it waits. */
static int join_group(struct nl_sock *socket, const char *family, const char *group)
{
	g_autoptr(nl_sock) lookup_socket = NULL;
	int ret = connect_socket(&lookup_socket);

	if (!ret)
		ret = genl_ctrl_resolve_grp(lookup_socket, family, group);
	if (ret >= 0)
		ret = nl_socket_add_membership(socket, ret);
	return ret < 0 ? fail_netlink(ret) : 0;
}

static int subscribe_to_module(struct subscription *subscription)
{
	int err = join_group(subscription->socket, PMUSKID_GENL_NAME, PMUSKID_GENL_GROUP);

	if (err)
		return err;
	g_hash_table_remove_all(subscription->last_status_by_id);
	return subscription->on_change(PMUSKID_CHANGE_OPENED, NULL, subscription->context);
}

/* Unloading the module removes every listener from its group, and restarts the session ids. */
static int handle_family_change(struct subscription *subscription, struct nlmsghdr *header)
{
	struct nlattr *name = nlmsg_find_attr(header, GENL_HDRLEN, CTRL_ATTR_FAMILY_NAME);
	int command = genlmsg_hdr(header)->cmd, ret = 0;

	if (!name || nla_strcmp(name, PMUSKID_GENL_NAME))
		return 0;
	if (command == CTRL_CMD_DELFAMILY)
		log_info("the module was unloaded; waiting for it to be loaded again");
	else if (command == CTRL_CMD_NEWFAMILY)
		ret = subscribe_to_module(subscription);
	return ret == -ENODEV ? 0 : ret;
}

static int handle_notification(struct nl_msg *message, void *context)
{
	enum pmuskid_change change = PMUSKID_CHANGE_OPENED;
	struct subscription *subscription = context;
	struct pmuskid_session_status session;

	if (nlmsg_hdr(message)->nlmsg_type == GENL_ID_CTRL) {
		subscription->result = handle_family_change(subscription, nlmsg_hdr(message));
	} else if (parse_session(message, &session, &change)) {
		add_private_attributes(subscription, &session);
		if (change == PMUSKID_CHANGE_CLOSED)
			g_hash_table_remove(subscription->last_status_by_id,
					    GSIZE_TO_POINTER(session.id));
		subscription->result =
			subscription->on_change(change, &session, subscription->context);
	}
	return subscription->result ? NL_STOP : NL_OK;
}

int pmuskid_status_follow(pmuskid_change_fn on_change, void *context)
{
	CANCEL_SCOPE;
	g_autoptr(GHashTable) last_status_by_id = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(nl_sock) socket = NULL;
	int ret = connect_socket(&socket);
	struct subscription subscription = { socket, on_change, context, 0, last_status_by_id };

	if (ret < 0)
		return fail_netlink(ret);
	nl_socket_set_buffer_size(socket, RECEIVE_BUFFER_SIZE, 0);
	nl_socket_disable_seq_check(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, handle_notification, &subscription);
	ret = join_group(socket, "nlctrl", "notify");
	if (ret)
		return ret;

	subscription.result = subscribe_to_module(&subscription);
	while (!subscription.result) {
		struct pollfd poll_fd = { .fd = nl_socket_get_fd(socket), .events = POLLIN };
		bool is_ending = is_cancelled();

		/* Notifications that arrived before the cancellation are still delivered. */
		if (poll(&poll_fd, 1, is_ending ? 0 : CANCEL_POLL_INTERVAL_MS) <= 0) {
			if (is_ending)
				break;
			continue;
		}
		ret = nl_recvmsgs_default(socket);
		if (ret == -NLE_NOMEM)
			log_info("the receive buffer overflowed, and some changes were missed");
		else if (ret < 0)
			return fail_netlink(ret);
	}
	return MIN(subscription.result, 0);
}
