// SPDX-License-Identifier: MIT OR GPL-2.0
// The rules for files.

#pragma once

#include "refuse.h"
#include "secrets.h"

// Where protected names may follow, only a folder may be made or changed: a
// link or a .git file would lead those names elsewhere.
static __always_inline enum reason judge_change(struct place *place, bool folder)
{
	bool leads = place->flags & LEADS || (place->floating && !(place->flags & LOOSE));

	if (place->flags & UNJUDGED)
		return TOO_DEEP;
	return place->flags & FROZEN || (!folder && leads && !(place->flags & GRANTED)) ? FROZEN_FILE : PERMITTED;
}

static __always_inline enum reason judge_read(struct place *place, struct inode *inode, int writers)
{
	if (place->flags & READABLE || is_known(inode, writers))
		return PERMITTED;
	return place->flags & UNJUDGED ? TOO_DEEP : SECRET_FILE;
}

static __always_inline struct origin entry_in(struct inode *parent, struct dentry *entry)
{
	return origin_of(parent, name_of(entry));
}

// A clone or a worktree must check out whatever its repository holds.
static __always_inline void exempt_if_new(struct inode *inode, struct dentry *folder)
{
	struct origin origin = entry_in(folder->d_parent->d_inode, folder);

	if (bpf_map_lookup_elem(&new_folders, &origin))
		note_made(inode, HOLDS_REPOSITORY);
}

// create judges a new name for a regular file or a folder.
static __always_inline int create(struct inode *parent, struct dentry *entry, bool folder)
{
	struct site site;

	if (!parent)
		return 0;
	if (folder) {
		struct origin origin = entry_in(parent, entry);

		bpf_map_update_elem(&new_folders, &origin, &(__u8){ 1 }, BPF_ANY);
	}
	if (is_plain(entry, NULL))
		return 0;
	locate(entry, NULL, &site);
	if ((site.place.flags & (GIT_FOLDER | FROZEN | LEADS)) != GIT_FOLDER)
		return refuse(entry, &site, CREATE, judge_change(&site.place, folder));
	note_made(parent, name_of(entry));
	if (site.place.flags & TOP_OF_REPOSITORY && is_owner()) {
		exempt_if_new(parent, entry->d_parent);
		report(number_of(entry), CREATE, NEW_REPOSITORY, site.mark, site.depth);
	}
	return 0;
}

// change judges an act on an entry, which need not exist. With reveals, the act
// could also show what a secret holds, or give it another name.
static __noinline int change(struct dentry *entry, enum act act, struct inode *inode, bool reveals)
{
	bool folder = is_folder(inode), regular = is_regular(inode);
	bool secret = reveals && regular && has_secret_name(entry);
	struct site site;

	if (!secret && (folder || regular) && is_plain(entry, NULL))
		return 0;
	locate(entry, NULL, &site);
	enum reason reason = judge_change(&site.place, folder);

	if (!reason && secret && inode)
		reason = judge_read(&site.place, inode, 0);
	return refuse(entry, &site, act, reason);
}

// rename_file serves links too. What the jail could read under one name, it can read under the next.
static __always_inline int rename_file(struct dentry *from, struct dentry *to, enum act act)
{
	struct inode *inode = from->d_inode;
	int answer = change(from, act, inode, true) ?: change(to, act, inode, false);

	if (!answer && is_regular(inode) && has_secret_name(to))
		adopt(inode);
	return answer;
}

// A folder may move only if everything in it is judged as before.
static __always_inline int rename_folder(struct dentry *from, struct dentry *to)
{
	struct site old, new;

	locate(from, NULL, &old);
	old.place.flags &= ~LOOSE;
	enum reason reason = judge_change(&old.place, false);

	if (reason)
		return refuse(from, &old, RENAME, reason);
	locate(to, from->d_inode, &new);
	reason = judge_change(&new.place, true);
	if (!reason && !(new.place.flags & GRANTED) &&
	    (new.place.anchored | new.place.floating || (old.place.flags ^ new.place.flags) & INHERITED))
		reason = CROSSING;
	return refuse(to, &new, RENAME, reason);
}

static __noinline int open_notable(struct file *file, bool writes)
{
	struct dentry *entry = file->f_path.dentry;
	struct inode *inode = file->f_inode;
	bool secret = has_secret_name(entry);
	enum reason reason = PERMITTED;
	struct site site;

	if (!inode || (!secret && !writes))
		return 0;
	locate(entry, NULL, &site);
	if (writes)
		reason = judge_change(&site.place, false);
	if (!reason && secret && !(site.place.flags & READABLE) && file->f_mode & FMODE_CREATED)
		adopt(inode);
	else if (!reason && secret)
		reason = judge_read(&site.place, inode, !!(file->f_mode & FMODE_WRITE));
	return refuse(entry, &site, writes ? WRITE : READ, reason);
}

// open is on the path of every open in the jail. An exec opens its program, so
// a refused one can be neither run, nor loaded by ld.so, nor copied.
static __always_inline int open(struct file *file)
{
	struct inode *inode = file->f_inode;

	if (!is_regular(inode))
		return 0;
	struct dentry *entry = file->f_path.dentry;
	bool writes = file->f_mode & FMODE_WRITE || file->f_flags & O_TRUNC;
	struct mark *program = tables.refuses_programs ? mark_of(inode, PROGRAM) : NULL;

	if (program)
		return refuse(entry, &(struct site){ .mark = program->number }, READ, REFUSED_PROGRAM);
	if (!may_be_secret(entry) && (!writes || is_plain(entry, file->f_path.mnt->mnt_root)))
		return 0;
	return open_notable(file, writes);
}
