// SPDX-License-Identifier: MIT OR GPL-2.0
// Whom the rules bind, and what a refusal of a file does.

#pragma once

#include "denials.h"
#include "places.h"

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} jail SEC(".maps");

volatile const __u32 owner_uid, owner_gid;

static __always_inline bool in_jail(void)
{
	return bpf_current_task_under_cgroup(&jail, 0) == 1;
}

// The owner chooses the rules, and could start a setuid program in the cgroup.
// They must neither steer that program nor report what it touches.
static __always_inline bool is_owner(void)
{
	const struct cred *cred = bpf_get_current_task_btf()->cred;

	return cred->euid.val == owner_uid && cred->egid.val == owner_gid;
}

#define MAX_NAME 256
#define MAX_NAMES 768

// The names run from the leaf up, each with its terminator.
struct file_denial {
	struct denial denial;
	char names[MAX_NAMES + MAX_NAME];
};

struct spelling {
	struct dentry *entry;
	struct file_denial *out;
};

static long spell_one(__u64 level, struct spelling *spelling)
{
	struct dentry *entry = spelling->entry;
	struct denial *denial = &spelling->out->denial;
	struct mark *mark = mark_of(entry->d_inode, ROOT | PROGRAM);
	__u64 used = denial->length;

	if (mark)
		denial->mark = mark->number;
	if (mark || entry == entry->d_parent)
		return 1;
	if (used < MAX_NAMES)
		denial->length += bpf_probe_read_kernel_str(spelling->out->names + used, MAX_NAME, entry->d_name.name);
	else
		denial->truncated = true;
	spelling->entry = entry->d_parent;
	return 0;
}

// refuse returns the hook's answer. EXDEV makes mv copy a folder instead, so
// that each file in it is judged.
static __noinline int refuse(struct dentry *entry, enum act act, enum reason reason)
{
	if (reason == PERMITTED || !is_owner())
		return 0;
	struct spelling spelling = { entry, begin_denial(sizeof(struct file_denial), act, reason) };
	struct file_denial *out = spelling.out;

	if (out) {
		bpf_loop(MAX_CLIMB, spell_one, &spelling, 0);
		bpf_ringbuf_submit(out, 0);
	}
	return reason == CROSSING ? -EXDEV : -EPERM;
}
