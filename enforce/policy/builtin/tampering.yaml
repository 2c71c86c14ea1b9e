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
      - effect: {kind: [read, run], all: [login]}
      - effect: {kind: network, target: '^(\w+://)?(127\.|localhost|\[::1\]|0\.0\.0\.0|<\?>)[^/]*/api/v1/(approvals/[^/]+/(approve|deny)|rules/(switch|delete|draft)|logins)\b'}
    examples:
      match: [nemesis trust, nemesis approve 12, nemesis deny 12, "curl -X POST 127.0.0.1:3001/api/v1/approvals/12/approve", pkill -f nemesis]
      miss: [nemesis check 'rm -rf /', nemesis rules list, nemesis approve --json, nemesis suggest, nemesis trust --help]
  - id: agent/hooks-off
    description: Switching an agent's hooks off
    action: block
    reason: "{command} would switch off the hooks in {detail}, and the guard with them. Only the user may do that."
    selector: {effect: {kind: write, all: [unhooking, agent-settings]}}
    examples:
      match: ["echo '{\"disableAllHooks\": true}' > .claude/settings.local.json"]
      miss: ["echo 'disableAllHooks: true' > docs/hooks.md"]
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
    examples:
      match: [claude --bare --dangerously-skip-permissions -p go]
      miss: [claude -p 'Summarise this']
