// SPDX-License-Identifier: MIT OR GPL-2.0
// The addresses that a jail may send to. IPv4 ones are kept as IPv4-mapped IPv6.

#pragma once

#include "denials.h"

struct destination {
	__u32 bits;
	__u32 address[4];
	__u16 port; // in network order
	__u16 unused;
};

// The longest prefix decides: its value says whether to allow.
MAP(addresses, BPF_MAP_TYPE_LPM_TRIE, struct destination, __u32, 8192, BPF_F_NO_PREALLOC);

static __always_inline struct destination ipv4(__u32 address, __u16 port)
{
	return (struct destination){ .address = { 0, 0, bpf_htonl(0xffff), address }, .port = port };
}

static __always_inline bool may_reach(struct destination *to, enum act act)
{
	to->bits = 8 * (sizeof(to->address) + sizeof(to->port));
	__u32 *allowed = bpf_map_lookup_elem(&addresses, to);

	if (allowed && *allowed)
		return true;
	struct denial *denial = begin_denial(sizeof(*denial), act, UNLISTED_ADDRESS);

	if (denial) {
		__builtin_memcpy(denial->address, to->address, sizeof(to->address));
		denial->port = bpf_ntohs(to->port);
		bpf_ringbuf_submit(denial, 0);
	}
	return false;
}

// Connecting a datagram socket sends nothing: programs do it to learn their own address.
static __always_inline enum act connecting(int socket_type)
{
	const int sock_stream = 1;

	return socket_type == sock_stream ? CONNECT : AIM;
}
