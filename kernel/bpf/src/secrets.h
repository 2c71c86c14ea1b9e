// SPDX-License-Identifier: MIT OR GPL-2.0
// A file with a secret's name is readable if the jail wrote it and nobody else
// has since, or if the supervisor has found this version of it to be harmless.

#pragma once

#include "places.h"

// No process can set a file's ctime.
struct version {
	__u64 inode;
	__s64 size, seconds;
	__u64 nanoseconds;
};

MAP(harmless, BPF_MAP_TYPE_LRU_HASH, struct version, __u8, 16384, 0);

static __always_inline bool has_secret_name(struct dentry *entry)
{
	return may_be_secret(entry) && names_secret(text_of(entry), entry->d_name.len);
}

static __always_inline void adopt(struct inode *inode)
{
	note_made(inode, ANY_NAME);
}

static __always_inline void disown(struct inode *inode)
{
	struct origin origin = origin_of(inode, ANY_NAME);

	if (bpf_map_lookup_elem(&made, &origin))
		bpf_map_delete_elem(&made, &origin);
}

// is_known adopts a harmless file, since the jail may now change its version.
// writers is how many of those that have it open for writing are the caller.
static __always_inline bool is_known(struct inode *inode, int writers)
{
	struct version version = { inode->i_ino, inode->i_size };

	if (was_made(inode, ANY_NAME))
		return true;
	read_ctime(inode, &version.seconds, &version.nanoseconds);
	if (!bpf_map_lookup_elem(&harmless, &version))
		return false;
	if (inode->i_writecount.counter <= writers)
		adopt(inode);
	return true;
}
