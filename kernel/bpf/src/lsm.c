// SPDX-License-Identifier: MIT OR GPL-2.0
// The LSM hooks. They run for every task on the machine, allow with 0, and pass
// on the answer of a program that ran before them. The inode hooks are used
// where they exist, since their arguments are the same in every kernel.

#include "addresses.h"
#include "files.h"

#include <bpf/bpf_tracing.h>

#define JAILED(judgement) (earlier ?: in_jail() ? judgement : 0)

SEC("lsm/file_open")
int BPF_PROG(nemesis_open, struct file *file, int earlier)
{
	if (earlier)
		return earlier;
	if (in_jail())
		return open(file);
	if (file->f_mode & FMODE_WRITE) {
		struct inode *inode = file->f_inode;

		if (inode)
			disown(inode);
	}
	return 0;
}

SEC("lsm/inode_create")
int BPF_PROG(nemesis_create, struct inode *parent, struct dentry *entry, unsigned short mode, int earlier)
{
	return JAILED(create(parent, entry, false));
}

SEC("lsm/inode_mkdir")
int BPF_PROG(nemesis_mkdir, struct inode *parent, struct dentry *entry, unsigned short mode, int earlier)
{
	return JAILED(create(parent, entry, true));
}

SEC("lsm/inode_mknod")
int BPF_PROG(nemesis_mknod, struct inode *parent, struct dentry *entry, unsigned short mode, __u32 device, int earlier)
{
	return JAILED(change(entry, CREATE, NULL, false));
}

SEC("lsm/inode_symlink")
int BPF_PROG(nemesis_symlink, struct inode *parent, struct dentry *entry, const char *target, int earlier)
{
	return JAILED(change(entry, CREATE, NULL, false));
}

SEC("lsm/inode_link")
int BPF_PROG(nemesis_link, struct dentry *from, struct inode *parent, struct dentry *to, int earlier)
{
	return JAILED(rename_file(from, to, LINK));
}

// For an exchange, the kernel calls this once in each direction.
SEC("lsm/inode_rename")
int BPF_PROG(nemesis_rename, struct inode *old_parent, struct dentry *from, struct inode *new_parent, struct dentry *to, int earlier)
{
	return JAILED(is_folder(from->d_inode) ? rename_folder(from, to) : rename_file(from, to, RENAME));
}

SEC("lsm/inode_unlink")
int BPF_PROG(nemesis_unlink, struct inode *parent, struct dentry *entry, int earlier)
{
	return JAILED(change(entry, REMOVE, entry->d_inode, false));
}

SEC("lsm/inode_rmdir")
int BPF_PROG(nemesis_rmdir, struct inode *parent, struct dentry *entry, int earlier)
{
	return JAILED(change(entry, REMOVE, entry->d_inode, false));
}

SEC("lsm/path_truncate")
int BPF_PROG(nemesis_truncate, struct path *path, int earlier)
{
	return JAILED(change(path->dentry, TRUNCATE, path->dentry->d_inode, true));
}

// A hook that is not executable does not run. And a harmless file must be adopted before its version changes.
SEC("lsm/path_chmod")
int BPF_PROG(nemesis_chmod, struct path *path, unsigned short mode, int earlier)
{
	return JAILED(change(path->dentry, CHMOD, path->dentry->d_inode, true));
}

// Unlike the cgroup programs, this also covers a socket that was made outside the jail.
static __always_inline int connect(struct socket *socket, void *address, int length)
{
	struct {
		__u16 family, port;
		__u32 ipv4, ipv6[4];
	} given;
	struct destination to = {};

	// The kernel has copied the address into a struct sockaddr_storage.
	bpf_probe_read_kernel(&given, sizeof(given), address);
	if (length < sizeof(given.family) || (given.family != AF_INET && given.family != AF_INET6) || !is_owner())
		return 0;
	if (given.family == AF_INET)
		to = ipv4(given.ipv4, given.port);
	else
		__builtin_memcpy(to.address, given.ipv6, sizeof(given.ipv6));
	to.port = given.port;
	return may_reach(&to, connecting(socket->type)) ? 0 : -EPERM;
}

SEC("lsm/socket_connect")
int BPF_PROG(nemesis_connect, struct socket *socket, void *address, int length, int earlier)
{
	return JAILED(connect(socket, address, length));
}

// This is no hook. The loader runs it, to turn one of its descriptors into a key of marks.
SEC("syscall")
int nemesis_inode(__u64 *descriptor)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (*descriptor < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + *descriptor);
	*descriptor = file ? (__u64)BPF_CORE_READ(file, f_inode) : 0;
	return 0;
}
