// SPDX-License-Identifier: MIT OR GPL-2.0
// Judging a path. Its names are gathered from the leaf up to a root, in one pass
// that no rename can make skip a name. An automaton then reads them from the
// root down. Package ruleset builds its steps.

#pragma once

#include "names.h"

// How many names below a root can be judged, and how many are searched for one.
#define MAX_DEPTH 64
#define MAX_CLIMB 4096

enum {
	FROZEN = 1 << 0, // nothing here may change
	READABLE = 1 << 1, // nothing here is a secret
	EXEMPT = 1 << 2, // no pattern that starts here freezes anything
	INHERITED = FROZEN | READABLE | EXEMPT,
	GRANTED = 1 << 3, // this name may change, and FROZEN ends here
	GIT_FOLDER = 1 << 4, // holds nothing frozen if the jail made it
	TOP_OF_REPOSITORY = 1 << 5, // and then its parent is EXEMPT, if the jail made that too
	ROOT = 1 << 6,
	PROGRAM = 1 << 7,
	UNJUDGED = 1 << 8,
	LEADS = 1 << 9, // to a path that is frozen
	LOOSE = 1 << 10, // floating counts only if this is a folder
};

// A place is a state of the automaton. anchored follows the paths that are
// known by where they are, and floating the patterns that match at any depth.
struct place {
	__u32 anchored, floating, flags;
};

#define START 1
#define ANY_NAME 0

struct step {
	__u32 from, name;
};

struct mark {
	struct place place;
	__u32 number;
};

// An origin is an inode, or with a name an entry of one, that the jail made.
struct origin {
	__u64 inode;
	__u32 device, generation, name, unused;
};

#define HOLDS_REPOSITORY 2 // no name has an even hash

MAP(steps, BPF_MAP_TYPE_HASH, struct step, struct place, 32768, BPF_F_NO_PREALLOC);
// The key is an inode's address, which stays its own while the loader has it open.
// Inode storage would not do: later kernels refuse it an inode that was reached through a file's path.
MAP(marks, BPF_MAP_TYPE_HASH, __u64, struct mark, 512, 0);
MAP(made, BPF_MAP_TYPE_LRU_HASH, struct origin, __u8, 16384, 0);
// Folders are many, and matter only until a repository is made in one.
MAP(new_folders, BPF_MAP_TYPE_LRU_HASH, struct origin, __u8, 4096, 0);

static __always_inline struct origin origin_of(struct inode *inode, __u32 name)
{
	// For each plain load of a pointer from a hook's argument, the verifier searches all of the kernel's types.
	return (struct origin){ inode->i_ino, BPF_CORE_READ(inode, i_sb, s_dev), inode->i_generation, name };
}

static __always_inline bool was_made(struct inode *inode, __u32 name)
{
	struct origin origin = origin_of(inode, name);

	return bpf_map_lookup_elem(&made, &origin);
}

static __always_inline void note_made(struct inode *inode, __u32 name)
{
	struct origin origin = origin_of(inode, name);

	bpf_map_update_elem(&made, &origin, &(__u8){ 1 }, BPF_ANY);
}

static __always_inline struct mark *mark_of(struct inode *inode, __u32 kind)
{
	struct mark *mark = bpf_map_lookup_elem(&marks, &inode);

	return mark && mark->place.flags & kind ? mark : NULL;
}

// A site is an entry's place, and how far it lies below the inode with a mark's number.
struct site {
	struct place place;
	__u32 mark, depth;
};

// A trail starts at the leaf. made and repositories have a bit for each name.
struct trail {
	__u32 names[MAX_DEPTH];
	__u64 made, repositories;
	struct site site;
};

// A trail is too large for the stack, and a task can be preempted while it uses one.
MAP(trails, BPF_MAP_TYPE_TASK_STORAGE, int, struct trail, 0, BPF_F_NO_PREALLOC);

static __always_inline struct place *find_step(__u32 from, __u32 name)
{
	return from ? bpf_map_lookup_elem(&steps, &(struct step){ from, name }) : NULL;
}

// descend moves the trail's place through one of its names.
__noinline int descend(struct trail *trail, __u64 level)
{
	if (!trail || level >= MAX_DEPTH || level >= trail->site.depth)
		return 0;
	struct place from = trail->site.place, to = { .flags = from.flags & INHERITED };
	__u32 name = trail->names[level];
	struct place *step = find_step(from.floating, name) ?: find_step(from.floating, ANY_NAME);

	if (!step && (step = find_step(START, name)) && from.flags & EXEMPT) {
		to.flags |= step->flags & READABLE;
	} else if (step) {
		to.flags |= step->flags;
		to.floating = step->flags & GIT_FOLDER && trail->made >> level & 1 ? 0 : step->floating;
	}
	if ((step = find_step(from.anchored, name))) {
		to.anchored = step->anchored;
		to.floating = step->floating ?: to.floating;
		to.flags = (to.flags | step->flags) & ~(step->flags & GRANTED ? FROZEN : 0);
	}
	if (trail->repositories >> level & 1)
		to.flags |= EXEMPT;
	trail->site.place = to;
	return 0;
}

__noinline int descend_all(struct trail *trail)
{
	if (trail && trail->site.depth > MAX_DEPTH && trail->site.place.flags & ROOT)
		trail->site.place = (struct place){ .flags = UNJUDGED };
	else if (trail && trail->site.place.flags & ROOT)
		for (int level = MAX_DEPTH - 1; level >= 0; level--)
			descend(trail, level);
	return 0;
}

struct climb {
	struct dentry *entry;
	struct trail *trail;
};

static __always_inline long climb_one(__u64 level, struct climb *climb)
{
	struct dentry *entry = climb->entry, *parent = entry->d_parent;
	struct inode *inode = entry->d_inode, *folder = parent->d_inode;
	struct trail *trail = climb->trail;
	struct mark *root = mark_of(inode, ROOT);

	trail->site.depth = level;
	trail->site.mark = root ? root->number : 0;
	if (root || parent == entry || !folder) {
		trail->site.place = root ? root->place : (struct place){ .flags = READABLE };
		return 1;
	}
	if (level < MAX_DEPTH) {
		__u32 name = name_of(entry);

		trail->names[level & (MAX_DEPTH - 1)] = name;
		trail->made |= (__u64)was_made(folder, name) << level;
		trail->repositories |= (__u64)(inode && was_made(inode, HOLDS_REPOSITORY)) << level;
	}
	climb->entry = parent;
	return 0;
}

// Verifiers before Linux 6.7 follow a callback once, and drop what that pass
// did not reach. So no branch in one may depend on what an earlier call stored.
//
// Later ones give a hook's argument another type than its parent, and refuse an
// instruction that meets both. So every walk takes its first step apart.
static long climb_further(__u64 index, struct climb *climb)
{
	return climb_one(index + 1, climb);
}

// locate works out an entry's site. Outside every root, nothing is protected.
// moved is the inode that is about to take the entry's place, or NULL.
static __noinline void locate(struct dentry *entry, struct inode *moved, struct site *site)
{
	struct trail *trail = bpf_task_storage_get(&trails, bpf_get_current_task_btf(), NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct climb climb = { entry, trail };

	*site = (struct site){ .place.flags = UNJUDGED };
	if (!trail)
		return;
	trail->site = *site;
	trail->made = trail->repositories = 0;
	if (!climb_one(0, &climb))
		bpf_loop(MAX_CLIMB, climb_further, &climb, 0);
	if (moved)
		trail->repositories = (trail->repositories & ~1ULL) | was_made(moved, HOLDS_REPOSITORY);
	descend_all(trail);
	*site = trail->site;
}

// is_plain is the quick answer for most paths: no name from entry up to top,
// or to the top of its filesystem, can protect a regular file or a folder.
static __always_inline bool is_plain(struct dentry *entry, struct dentry *top)
{
	const int few = 24;
	__u32 roles = roles_of(entry);
	struct dentry *parent = entry->d_parent;

	if (roles & (1 << ALONE | 1 << PARENT | 1 << GIT_PARENT))
		return false;
#pragma nounroll
	for (int i = 0; i < few; i++) {
		if (entry == top || entry == parent)
			return true;
		__u32 decisive = 1 << ALONE | (roles >> CHILD) << PARENT;

		roles = roles_of(parent);
		if (roles & decisive)
			return false;
		entry = parent;
		parent = parent->d_parent;
	}
	return false;
}
