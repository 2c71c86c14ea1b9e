// SPDX-License-Identifier: MIT OR GPL-2.0
// The second wall around egress, for every socket made in the cgroup or below.
// These programs allow with 1. Root's are built to bind every task, so that they
// load without the kernel's BTF, which takes longer to read than a jail to start.

#include "addresses.h"

#ifdef OWNER_ONLY
#include "owner.h"
#else
#define is_owner() true
#endif

static __always_inline int judge4(struct bpf_sock_addr *call, enum act act)
{
	struct destination to = ipv4(call->user_ip4, call->user_port);

	return !is_owner() || may_reach(&to, act);
}

static __always_inline int judge6(struct bpf_sock_addr *call, enum act act)
{
	struct destination to = {
		.address = { call->user_ip6[0], call->user_ip6[1], call->user_ip6[2], call->user_ip6[3] },
		.port = call->user_port,
	};

	return !is_owner() || may_reach(&to, act);
}

SEC("cgroup/connect4")
int nemesis_connect4(struct bpf_sock_addr *call)
{
	return judge4(call, connecting(call->type));
}

SEC("cgroup/connect6")
int nemesis_connect6(struct bpf_sock_addr *call)
{
	return judge6(call, connecting(call->type));
}

SEC("cgroup/sendmsg4")
int nemesis_sendmsg4(struct bpf_sock_addr *call)
{
	return judge4(call, SEND);
}

SEC("cgroup/sendmsg6")
int nemesis_sendmsg6(struct bpf_sock_addr *call)
{
	return judge6(call, SEND);
}
