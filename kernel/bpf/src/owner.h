// SPDX-License-Identifier: MIT OR GPL-2.0
// The user whose jail it is.

#pragma once

#include "kernel.h"

volatile const __u32 owner_uid, owner_gid;

// The owner chooses the rules, and could start a setuid program in the cgroup.
// They must neither steer that program nor report what it touches.
__noinline int is_owner(void)
{
	const struct cred *cred = bpf_get_current_task_btf()->cred;

	return cred->euid.val == owner_uid && cred->egid.val == owner_gid;
}
