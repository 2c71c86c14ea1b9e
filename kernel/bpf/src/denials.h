// SPDX-License-Identifier: MIT OR GPL-2.0
// Denials go to user space through a ring. One that does not fit is counted.

#pragma once

#include "base.h"

enum act { READ = 1, WRITE, CREATE, TRUNCATE, CHMOD, RENAME, LINK, REMOVE, CONNECT, AIM, SEND };
enum reason { PERMITTED, FROZEN_FILE, SECRET_FILE, TOO_DEEP, CROSSING, REFUSED_PROGRAM, UNLISTED_ADDRESS, NEW_REPOSITORY };

struct denial {
	__u32 act, reason;
	// mark is the number of the root that the path starts from, or of the program.
	__u32 mark;
	__u32 pid;
	char process[16];
	__u8 address[16];
	__u16 port;
	// length counts the bytes of names that follow.
	__u16 length;
	__u32 truncated;
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__type(value, struct denial);
	__uint(max_entries, 256 << 10);
} denials SEC(".maps");

MAP(lost, BPF_MAP_TYPE_ARRAY, __u32, __u64, 1, 0);

// begin_denial reserves size bytes, which the caller submits.
static __always_inline void *begin_denial(__u64 size, enum act act, enum reason reason)
{
	struct denial *denial = bpf_ringbuf_reserve(&denials, size, 0);

	if (!denial) {
		__u64 *count = bpf_map_lookup_elem(&lost, &(__u32){ 0 });

		if (count)
			__sync_fetch_and_add(count, 1);
		return NULL;
	}
	*denial = (struct denial){ .act = act, .reason = reason, .pid = bpf_get_current_pid_tgid() >> 32 };
	bpf_get_current_comm(denial->process, sizeof(denial->process));
	return denial;
}
