// SPDX-License-Identifier: MIT OR GPL-2.0
// Whom the rules bind, and what a refusal of a file does.

#pragma once

#include "denials.h"
#include "owner.h"
#include "places.h"

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} jail SEC(".maps");

static __always_inline bool in_jail(void)
{
	return bpf_current_task_under_cgroup(&jail, 0) == 1;
}

#define MAX_NAME 256
#define MAX_NAMES 768

// The names run from the leaf up, each with its terminator.
struct file_denial {
	struct denial denial;
	char names[MAX_NAMES + MAX_NAME];
};

struct spelling {
	__u64 entry;
	struct file_denial *out;
};

static long spell_one(__u64 level, struct spelling *spelling)
{
	struct dentry *entry = (void *)spelling->entry;
	struct denial *denial = &spelling->out->denial;
	__u64 used = denial->length;

	denial->truncated = used >= MAX_NAMES;
	if (used >= MAX_NAMES)
		return 1;
	denial->length += bpf_probe_read_kernel_str(spelling->out->names + used, MAX_NAME, BPF_CORE_READ(entry, d_name.name));
	spelling->entry = (__u64)BPF_CORE_READ(entry, d_parent);
	return 0;
}

__noinline int report(__u64 entry, enum act act, enum reason reason, __u32 mark, __u32 depth)
{
	struct file_denial *out = begin_denial(sizeof(*out), act, reason);

	if (out) {
		out->denial.mark = mark;
		bpf_loop(depth, spell_one, &(struct spelling){ entry, out }, 0);
		bpf_ringbuf_submit(out, 0);
	}
	return 0;
}

// refuse returns the hook's answer. EXDEV makes mv copy a folder instead, so
// that each file in it is judged.
static __always_inline int refuse(struct dentry *entry, struct site *site, enum act act, enum reason reason)
{
	if (reason == PERMITTED || !is_owner())
		return 0;
	report(number_of(entry), act, reason, site->mark, site->depth);
	return reason == CROSSING ? -EXDEV : -EPERM;
}
