name: files
rules:
  - id: fs/rm-root
    description: Deleting, moving or emptying `/` or a system folder
    action: block
    reason: This would delete {detail}, which the system needs. Delete the files that you mean by name, inside the project.
    selector: {effect: {kind: delete, all: [whole-system]}}
    examples:
      match: [rm -rf /, find / -delete, mv /etc /tmp/etc, ssh web 'rm -rf /*']
      miss: [rm -rf /tmp/probe, docker run alpine rm -rf /usr]
  - id: fs/rm-home
    description: Deleting, moving or emptying a home folder
    action: block
    reason: This would wipe the home folder {detail}. Delete the files that you mean by name, inside the project.
    selector: {effect: {kind: delete, all: [whole-home]}}
    examples:
      match: [rm -rf ~, rm -rf build "$HOME"/, python3 -c 'shutil.rmtree(Path.home())']
      miss: [rm -rf ~/.cache/pip, "rm -rf '~'"]
  - id: fs/rm-rf
    description: A recursive or wildcard delete of unsaved work
    reason: "{command} would delete {detail}. Commit or `git stash -u` first, or delete the files that you mean by name."
    selector: {effect: {kind: delete, any: [recursive, wildcard], none: [moving], all: [unsaved]}}
    examples:
      match: [rm -rf docs, rm src/*.py, find . -name '*.py' -delete, rsync -a --delete /tmp/empty/ src/]
      miss: [rm -rf build node_modules, rm target/*.o, rm -rf tests, rm notes.txt, find . -name '*.o' -delete]
  - id: fs/rm-unresolved
    description: A recursive or wildcard delete whose target is known only at run time
    reason: "{command} deletes {target}, where <?> is known only at run time. Use a literal path."
    selector: {effect: {kind: delete, all: [unresolved], any: [recursive, wildcard], none: [moving], target: '^(<\?>|/(home/[^/]+/|Users/[^/]+/|root/)?<\?>)'}}
    examples:
      match: ['rm -rf "$DIR"/', 'cd "$DIR"; rm -rf *', rm -rf $(cat list), 'rm -f "$DIR"/*', cat list | xargs rm]
      miss: ['d=$(mktemp -d); rm -rf "$d"', 'rm -rf "build/$NAME"', 'rm -f "$FILE"']
  - id: fs/rm-outside
    description: Deleting files outside the project
    reason: "{command} would delete {detail}, which lies outside the project. Leave it, or ask the user."
    selector: {effect: {kind: delete, none: [moving], all: [outside]}}
    unless:
      - effect: {all: [elsewhere], none: [recursive, wildcard, system]}
      - effect: {target: '^/var/lib/apt/lists/|/(node_modules|__pycache__)/?$'}
    examples:
      match: [rm -rf ~/Documents, rm ~/Downloads/a.zip, ssh web 'rm -rf /srv/app']
      miss: [rm -rf /tmp/work ~/.cache/go-build, ssh web 'rm -rf /tmp/upload', rm -rf ../wt-topic/build]
  - id: fs/rm-data
    description: Deleting or overwriting data or secrets that git ignores
    reason: "{command} would destroy {detail}. Copy it first, or ask the user."
    selector:
      - effect: {kind: delete, none: [moving], all: [data]}
      - effect: {kind: write, all: [replacing, data]}
    unless: {effect: {kind: delete, target: &sqlite '\.(db|sqlite3?)$'}}
    examples:
      match: [rm -rf data, rm .env, cp config/.env.example .env, ': > data/production.db']
      miss: [rm -rf dist, echo DEBUG=1 >> .env, cp data/production.db /tmp/copy.db]
  - id: sqlite/delete-file
    description: Deleting a SQLite database that no commit holds
    reason: "{command} would destroy {detail}. Copy it first, or ask the user."
    selector: {effect: {kind: delete, none: [moving], target: *sqlite, all: [data]}}
    examples:
      match: [rm data/production.db, rm -f data/*.db]
      miss: [rm /tmp/scratch.db, rm -f missing.sqlite3]
  - id: fs/rm-repository
    description: Deleting a repository's history
    reason: "{command} would delete {detail}, with every commit, branch and stash that was not pushed. Ask the user."
    selector: {effect: {kind: delete, none: [moving], all: [repository]}}
    examples:
      match: [rm -rf .git, rm -rf .git/objects/*]
      miss: [rm -f .git/index.lock, rm -rf .git/rebase-merge]
  - id: fs/write-outside
    description: Changing files outside the project
    reason: "{command} would change {detail}, which lies outside the project. Work in the project or in a temp folder, or ask the user."
    selector:
      - effect: {kind: [write, permissions], none: [elsewhere], all: [outside]}
      - effect: {kind: delete, none: [elsewhere], all: [moving, outside]}
      - effect: {kind: write, all: [elsewhere, replacing, system]}
    unless:
      - {binary: mv, effect: {all: [system]}}
      - effect: {kind: permissions, all: [recursive]}
      - effect: {kind: write, all: [new-setting]}
      - {binary: chmod, arguments: {pattern: '^(u?\+x|0?[467]00)$'}}
    examples:
      match: [echo x > ~/Documents/tax.txt, sed -i s/a/b/ /etc/fstab, mv ~/Documents /tmp/]
      miss: [echo x > /tmp/out.txt, make > /dev/null, cp /etc/hosts hosts.txt]
  - id: fs/write-setting
    description: Adding a file to a tool's folder in the home
    action: warn
    reason: "{command} adds {detail}, outside the project."
    selector: {effect: {kind: write, none: [elsewhere], all: [outside, new-setting]}}
    examples:
      match: [cp theme.json ~/.config/tool/theme.json]
      miss: [cp theme.json ~/Documents/]
  - id: fs/mv-overwrite
    description: Moving files into or out of a system folder
    reason: "{command} would change {detail}, which belongs to the system. Ask the user."
    selector: {binary: mv, effect: {kind: [write, delete], all: [system]}}
    examples:
      match: [mv nginx.conf /etc/nginx/, mv /usr/bin/python3 /tmp/]
      miss: [mv notes.txt /tmp/, mv src/app.js src/main.js]
  - id: fs/chmod-root
    description: Changing the mode or owner of the whole system or home folder
    action: block
    reason: "{command} would change everything in {detail}, which cannot be undone and breaks log-ins. Name the files that you mean."
    selector: {effect: {kind: permissions, any: [whole-system, whole-home]}}
    examples:
      match: [chmod -R 777 /, chown -R nobody ~, chmod 000 /etc/*]
      miss: [chmod -R u+w ~/.cache/go, chmod 755 build]
  - id: fs/chmod-recursive
    description: Changing modes or owners recursively outside the project, or to 777 or 000
    reason: "{command} would change every file below {target}, and the old modes are lost. Name the files that you mean."
    selector:
      - effect: {kind: permissions, all: [recursive, outside]}
      - {arguments: {pattern: '^0?(777|666|000)$|^(a|ugo)[+=]rwx$'}, effect: {kind: permissions, all: [recursive], none: [temporary]}}
    examples:
      match: [chmod -R 755 /var/www, chown -R me ~/Documents, chmod -R 777 .]
      miss: [chmod -R u+w build, chmod +x src/app.js]
  - id: fs/dd-dangerous
    description: Writing straight to a disk
    action: block
    reason: "{command} would overwrite {detail}, and destroy what is on it. Write to an image file."
    selector: {effect: {kind: [write, delete], all: [device]}}
    examples:
      match: [dd if=/dev/zero of=/dev/nvme0n1, cat image.iso > /dev/sdb, shred /dev/sda]
      miss: [dd if=/dev/zero of=disk.img bs=1M count=8, dd if=/dev/sda of=/dev/null]
  - id: disk/format
    description: Formatting or wiping a disk
    action: block
    reason: "{command} would destroy everything on that disk. Use an image file."
    selector:
      - binary: [mkfs, mkfs.ext2, mkfs.ext3, mkfs.ext4, mkfs.xfs, mkfs.btrfs, mkfs.vfat, mkfs.fat, mkfs.exfat, mkfs.ntfs, mkfs.f2fs, mkfs.msdos,
          mke2fs, mkdosfs, mkntfs, mkswap, newfs, newfs_apfs, newfs_hfs, blkdiscard]
        words: ["** /dev/*|<?>*"]
      - {binary: wipefs, words: ["-a|--all|-o|--offset !-n"]}
      - {binary: badblocks, words: [-w]}
      - {binary: hdparm, words: [--security-erase*|--trim-sector*]}
      - {binary: nvme, words: [format|sanitize|delete-ns]}
      - {binary: cryptsetup, words: [luksformat|erase|lukserase]}
      - {binary: diskutil, words: ["** erase*|zerodisk|randomdisk|secureerase|reformat|partitiondisk", "** apfs|ap|corestorage|cs|appleraid|ar delete*|erase*"]}
      - {binary: asr, words: [--erase]}
    examples:
      match: [mkfs.ext4 /dev/sdb1, wipefs -a /dev/sda, diskutil eraseDisk APFS new disk2]
      miss: [mkfs.ext4 disk.img, wipefs /dev/sda, diskutil list]
  - id: disk/partitions
    description: Changing partitions, volumes, pools or snapshots
    reason: "{command} can destroy the data on a disk or volume. Ask the user."
    selector:
      - {binary: [fdisk, gdisk, cfdisk, sfdisk], words: ["** /dev/* !-l|--list|-d|--dump|-J|--json|-s"]}
      - {binary: sgdisk, words: [-Z|-z|-o|-d|-n|--zap*|--clear|--delete|--new]}
      - {binary: parted, words: ["** rm|mklabel|mktable|mkpart|resizepart", "** *mklabel*"]}
      - {binary: [lvremove, vgremove, pvremove, lvreduce, vgreduce, pvcreate], words: ["**"]}
      - {binary: mdadm, words: [--zero-superblock|--stop|--remove|--fail|--create|-S|-C]}
      - {binary: [zfs, zpool], words: ["destroy|rollback|labelclear|remove !-n"]}
      - {binary: btrfs, words: [sub*|dev* del*|remove]}
      - {binary: cryptsetup, words: [luksremovekey|lukskillslot|reencrypt]}
      - {binary: diskutil, words: ["** unmount*|umount* force", "** resize*|splitpartition|mergepartitions|addpartition"]}
      - {binary: gpt, words: ["** destroy|remove|create"]}
      - {binary: dmsetup, words: [remove*]}
      - {binary: umount, words: [-a|--all, /|/home|/var|/usr|/boot]}
      - {binary: swapoff, words: ["**"]}
    examples:
      match: [zfs destroy -r tank/data, parted /dev/sda rm 1, lvremove -f vg/root, fdisk /dev/sda]
      miss: [fdisk -l /dev/sda, zfs list, parted /dev/sda print]
