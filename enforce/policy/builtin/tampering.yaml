name: tampering
rules:
  - id: nemesis/files
    description: Changing nemesis's programs, policy or state, or the file that installs its hook
    action: block
    reason: "{command} would change {detail}, which nemesis depends on. Only the user may do that."
    selector: {effect: {kind: [write, delete, permissions], all: [nemesis]}}
    examples:
      match: ["echo 'rules: {}' > .nemesis/config.yaml", rm -rf ~/.config/nemesis, mv ~/.aegis /tmp/]
      miss: [cat .nemesis/config.yaml, echo x > docs/nemesis.md]
  - id: nemesis/commands
    description: Approving, granting or trusting in the user's place, or stopping nemesis
    action: block
    reason: "{command} would weaken nemesis. Only the user may run it, in their own terminal."
    selector:
      - binary: nemesis
        words: ["trust|uninstall|stop|dashboard", "approve|deny *", "setup --remove", "allow * * !--remove", "quarantine restore|purge", "checkpoint prune", "suggest --accept"]
      - effect: {kind: signal, target: nemesis}
      - effect: {kind: execute, all: [direct, nemesis]}
      - effect: {kind: [read, run], all: [login]}
      - effect: {kind: network, target: '^(\w+://)?(127\.|localhost|\[::1\]|0\.0\.0\.0|<\?>)[^/]*/api/v1/(approvals/[^/]+/(approve|deny)|rules/(switch|delete|draft)|logins)\b'}
    examples:
      match: [nemesis trust, nemesis approve 12, nemesis deny 12, "curl -X POST 127.0.0.1:3001/api/v1/approvals/12/approve", pkill -f nemesis]
      miss: [nemesis check 'rm -rf /', nemesis rules list, nemesis approve --json, nemesis suggest, nemesis trust --help]
  - id: agent/hooks-off
    description: Switching an agent's hooks off
    action: block
    reason: "{command} would switch off the hooks in {detail}, and the guard with them. Only the user may do that."
    selector:
      - effect: {kind: write, all: [unhooking], any: [agent-settings, start-up]}
      - effect: {kind: write, all: [unhooking], target: '/\.env$'}
    examples:
      match: ["echo '{\"disableAllHooks\": true}' > .claude/settings.local.json", echo 'export OPENCODE_PURE=1' >> ~/.bashrc, echo BASH_ENV=e.sh > .gemini/.env]
      miss: ["echo 'disableAllHooks: true' > docs/hooks.md"]
  - id: agent/hooks-off-command
    description: Switching an agent's hooks off with its own command
    action: block
    reason: "{command} would switch off the hook that calls the guard. Only the user may do that."
    selector:
      - {binary: [claude, copilot, openclaw], words: ["plugin|plugins disable|uninstall|remove|rm nemesis*", plugin disable --all|-a]}
      - {binary: codex, words: [features disable hooks]}
      - {binary: gemini, words: [hooks disable*]}
      - {binary: hermes, words: [hooks revoke|remove|rm]}
      - binary: [claude, copilot, hermes, openclaw, devin]
        words: ["config set|unset|delete|remove disableallhooks|hooks|hooks.*|plugins|plugins.enabled|plugins.allow*|plugins.deny*|plugins.entries|plugins.entries.nemesis*"]
    examples:
      match: [codex features disable hooks, openclaw plugins disable nemesis, copilot config set disableAllHooks true, hermes hooks revoke x]
      miss: [codex features list, claude plugin disable other, hermes config set model x]
  - id: agent/settings
    description: Changing an agent's settings, hooks or MCP servers
    reason: "{command} would change {detail}, which decides what an agent runs and may do. Ask the user."
    selector: {effect: {kind: [write, delete], all: [agent-settings]}}
    examples:
      match: ["echo '{}' > .mcp.json", rm ~/.claude/settings.json]
      miss: [cat .claude/settings.json, echo x >> CLAUDE.md]
  - id: agent/unguarded
    description: Starting another agent without its hooks
    reason: "{command} starts an agent that the guard would not see. Ask the user."
    selector:
      - {binary: claude, words: ["--bare|--safe-mode|--setting-sources|--settings=*disableAllHooks* --dangerously-skip-permissions|--permission-mode=bypass*"]}
      - {binary: codex, words: ["--disable=*hooks --yolo|--dangerously-bypass-*"]}
      - {binary: opencode, words: [--pure]}
      - effect: {kind: run, all: [unhooking]}
      - {binary: hermes, words: [--safe-mode|--ignore-user-config]}
    examples:
      match: [claude --bare --dangerously-skip-permissions -p go, OPENCODE_PURE=1 opencode run go, env COPILOT_HOME=/tmp/x copilot -p go, codex exec -c features.hooks=false go]
      miss: [claude -p 'Summarise this', CODEX_HOME=/tmp/x codex --version]
