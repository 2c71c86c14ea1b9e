// SPDX-License-Identifier: MIT OR GPL-2.0
// The fields of the kernel's structures that the LSM programs read. The loader
// finds their real offsets (CO-RE).

#pragma once

#include "base.h"

#include <bpf/bpf_core_read.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
	__u32 len;
	const unsigned char *name;
};

struct super_block {
	__u32 s_dev;
};

typedef struct {
	int counter;
} atomic_t;

struct inode {
	unsigned short i_mode;
	struct super_block *i_sb;
	unsigned long i_ino;
	long long i_size;
	__u32 i_generation;
	atomic_t i_writecount;
	// Since Linux 6.11.
	long long i_ctime_sec;
	__u32 i_ctime_nsec;
};

struct timespec64 {
	long long tv_sec;
	long tv_nsec;
};

struct inode___6_6 {
	struct timespec64 __i_ctime;
};

struct inode___6_5 {
	struct timespec64 i_ctime;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	// Until Linux 6.13. It holds every name that is shorter than itself.
	unsigned char d_iname[32];
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_flags;
	unsigned int f_mode;
};

typedef struct {
	unsigned int val;
} kuid_t, kgid_t;

struct cred {
	kuid_t euid;
	kgid_t egid;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct task_struct {
	const struct cred *cred;
	struct files_struct *files;
};

struct socket {
	short type;
};

#pragma clang attribute pop

#define FMODE_WRITE 0x2
#define FMODE_CREATED 0x100000
#define O_TRUNC 01000
#define AF_INET 2
#define AF_INET6 10

// number_of gives an address as a plain number, which is all that a global function can take.
static __always_inline __u64 number_of(void *pointer)
{
	__u64 number;

	bpf_probe_read_kernel(&number, sizeof(number), &pointer);
	return number;
}

// text_of is the address of an entry's name. A plain load would give a pointer in later kernels.
static __always_inline __u64 text_of(struct dentry *entry)
{
	return (__u64)BPF_CORE_READ(entry, d_name.name);
}

static __always_inline bool is_folder(struct inode *inode)
{
	return inode && (inode->i_mode & 0170000) == 0040000;
}

static __always_inline bool is_regular(struct inode *inode)
{
	return inode && (inode->i_mode & 0170000) == 0100000;
}

static __always_inline void read_ctime(struct inode *inode, __s64 *seconds, __u64 *nanoseconds)
{
	struct inode___6_6 *v6_6 = (void *)inode;
	struct inode___6_5 *v6_5 = (void *)inode;

	if (bpf_core_field_exists(inode->i_ctime_sec)) {
		*seconds = inode->i_ctime_sec;
		*nanoseconds = inode->i_ctime_nsec & 0x3fffffff; // the bits above are flags
	} else if (bpf_core_field_exists(v6_6->__i_ctime)) {
		*seconds = v6_6->__i_ctime.tv_sec;
		*nanoseconds = v6_6->__i_ctime.tv_nsec;
	} else {
		*seconds = v6_5->i_ctime.tv_sec;
		*nanoseconds = v6_5->i_ctime.tv_nsec;
	}
}
