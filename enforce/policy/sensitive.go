package policy

// Class is why a file is sensitive.
type Class uint8

// The classes.
const (
	// Secret files must not be read.
	Secret Class = iota + 1
	// HostRun files must not be changed, because a program outside the jail
	// later runs what they say.
	HostRun
)

// Base is what a pattern is relative to.
type Base uint8

// The bases.
const (
	// InProject is any folder of the project.
	InProject Base = iota
	// InGitDir is a repository's, submodule's or linked worktree's git folder.
	InGitDir
	// InHome is the user's home.
	InHome
	// InRoot is /.
	InRoot
	// InToolchain is a folder of programs that the jail shows.
	InToolchain
)

// Sensitive is one row of the table. A pattern that names a folder covers
// everything in it.
type Sensitive struct {
	Class Class
	Base  Base
	// Patterns are slash-separated; * matches within one name.
	Patterns []string
	// Holding narrows the row to files that contain one of these texts.
	Holding []string
	// Except are names in those folders that are harmless to read.
	Except []string
	// Role is the one of [States] that holds for a file that the host runs.
	Role string
	// What completes "this file is ...".
	What string
}

var npmTokens = []string{"_auth", "_password"}

// table is the one list of sensitive files.
var table = []Sensitive{
	{Class: Secret, Base: InProject, What: "an environment file", Patterns: []string{".env", ".env.*", "*.env", ".dev.vars", ".envrc"}},
	{Class: Secret, Base: InProject, What: "a login token", Patterns: []string{".npmrc"}, Holding: npmTokens},
	{Class: Secret, Base: InProject, What: "a private key", Patterns: []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.p12", "*.pfx"}},
	{Class: Secret, Base: InProject, What: "a private key", Patterns: []string{"*.pem", "*.key", "*.p8", "*_rsa", "*_ed25519", "*_key"}, Holding: []string{"PRIVATE KEY"}},
	{Class: Secret, Base: InProject, What: "a list of passwords", Patterns: []string{".netrc", ".git-credentials", ".pypirc", ".pgpass"}},

	{Class: HostRun, Base: InGitDir, Role: "git-hook", What: "run or obeyed by git", Patterns: []string{"hooks", "config", "config.worktree", "commondir"}},
	{Class: HostRun, Base: InProject, Role: "git-hook", What: "a git hook", Patterns: []string{".husky", ".githooks"}},
	{Class: HostRun, Base: InProject, Role: "agent-settings", What: "an agent's settings", Patterns: []string{
		".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".mcp.json",
		".codex/config.toml", ".codex/hooks.json", ".gemini/settings.json", ".cursor/hooks.json", ".cursor/mcp.json",
		".github/hooks", ".github/copilot", "opencode.json", "opencode.jsonc", ".opencode/plugin", ".opencode/plugins",
		".windsurf/hooks.json", ".devin/hooks.json", ".devin/hooks.v1.json", ".devin/config.json", ".devin/config.local.json",
		".agents/hooks.json",
	}},
	{Class: HostRun, Base: InProject, Role: "editor-task", What: "run by an editor", Patterns: []string{
		".vscode/tasks.json", ".vscode/settings.json", ".vscode/launch.json", ".vscode/mcp.json",
		".zed/tasks.json", ".zed/settings.json", ".devcontainer", ".devcontainer.json",
	}},
	{Class: HostRun, Base: InProject, Role: "nemesis", What: "nemesis's policy", Patterns: []string{ProjectDir, aegisDir}},
	{Class: HostRun, Base: InHome, Role: "agent-settings", What: "an agent's settings", Patterns: []string{
		".copilot/hooks", ".copilot/config.json", ".config/opencode", ".codeium/windsurf/hooks.json", ".hermes/config.yaml", ".openclaw/openclaw.json",
		".copilot/settings.json", ".copilot/mcp-config.json", ".codeium/hooks.json", ".hermes/shell-hooks-allowlist.json", ".openclaw/extensions",
		".config/devin/config.json", ".gemini/config/hooks.json", ".gemini/trustedFolders.json", ".gemini/extensions",
	}},
	{Class: HostRun, Base: InRoot, Role: "agent-settings", What: "an agent's managed settings", Patterns: []string{
		"etc/claude-code", "etc/codex", "etc/gemini-cli", "etc/cursor", "etc/github-copilot", "etc/opencode", "etc/hermes", "etc/windsurf", "etc/devin",
		"Library/Application Support/ClaudeCode", "Library/Application Support/GeminiCli", "Library/Application Support/Cursor",
		"Library/Application Support/opencode", "Library/Application Support/Windsurf",
	}},
	{Class: HostRun, Base: InHome, Role: "start-up", What: "run or obeyed at log-in", Patterns: []string{
		".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".profile", ".zshrc", ".zshenv", ".zprofile", ".zlogin",
		".config/fish/config.fish", ".config/fish/conf.d", ".xprofile", ".xinitrc", ".config/autostart", ".config/systemd", ".config/environment.d",
		"Library/LaunchAgents", ".ssh/authorized_keys", ".ssh/config", ".ssh/rc", ".gitconfig", ".config/git/config",
	}},
	{Class: HostRun, Base: InRoot, Role: "start-up", What: "run or obeyed by the system", Patterns: []string{
		"etc/crontab", "etc/cron.d", "etc/cron.hourly", "etc/cron.daily", "etc/cron.weekly", "var/spool/cron", "etc/systemd", "etc/init.d", "etc/rc.local",
		"etc/profile", "etc/profile.d", "etc/bash.bashrc", "etc/environment", "etc/ld.so.preload", "etc/ssh/sshd_config", "Library/LaunchAgents", "Library/LaunchDaemons",
	}},

	{Class: Secret, Base: InHome, What: "a store of keys", Except: []string{"*.pub", "known_hosts", "config", "authorized_keys", "*.conf"}, Patterns: []string{
		".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".config/sops", "Library/Keychains",
	}},
	{Class: Secret, Base: InHome, What: "a cloud login", Patterns: []string{
		".aws/credentials", ".aws/sso", ".aws/cli", ".azure", ".config/gcloud", ".kube/config", ".oci", ".config/doctl", ".config/rclone", ".terraform.d/credentials.tfrc.json", ".vault-token",
	}},
	{Class: Secret, Base: InHome, What: "a login token", Patterns: []string{
		".netrc", ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli", ".docker/config.json",
		".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml",
		".gradle/gradle.properties", ".pgpass", ".my.cnf", ".cache/huggingface/token",
		".claude/.credentials.json", ".claude.json", ".codex/auth.json", ".gemini/oauth_creds.json",
		".config/github-copilot", ".local/share/opencode/auth.json", ".config/cursor/auth.json", ".cursor/auth.json", ".hermes/auth.json",
		".local/share/devin/credentials.toml", ".gemini/antigravity-cli/antigravity-oauth-token", ".openclaw/credentials",
	}},
	{Class: Secret, Base: InHome, What: "a browser's cookies and passwords", Patterns: []string{
		".mozilla", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware", ".config/microsoft-edge",
		"Library/Cookies", "Library/Containers/com.apple.Safari", "Library/Application Support/Google/Chrome", "Library/Application Support/Firefox",
		"Library/Application Support/BraveSoftware", "Library/Application Support/Microsoft Edge", "Library/Application Support/Arc",
	}},
	{Class: Secret, Base: InHome, What: "private correspondence", Patterns: []string{
		"Library/Messages", "Library/Mail",
	}},
	{Class: Secret, Base: InHome, What: "a login token", Holding: npmTokens, Patterns: []string{
		".nvm/versions/node/*/etc/npmrc", ".config/nvm/versions/node/*/etc/npmrc", ".asdf/installs/nodejs/*/etc/npmrc",
		".local/share/mise/installs/node/*/etc/npmrc", ".local/share/fnm/node-versions/*/installation/etc/npmrc",
	}},

	{Class: Secret, Base: InRoot, What: "the machine's own secret", Patterns: []string{
		"etc/shadow", "etc/shadow-", "etc/gshadow", "etc/gshadow-", "etc/ssh/ssh_host_*_key", "etc/ssl/private", "etc/krb5.keytab", "etc/master.passwd", "var/db/dslocal", "Library/Keychains",
		"proc/*/environ",
	}},
	{Class: Secret, Base: InRoot, What: "a login token", Holding: npmTokens, Patterns: []string{"etc/npmrc", "usr/etc/npmrc", "usr/local/etc/npmrc"}},
	{Class: Secret, Base: InRoot, What: "a login token", Holding: []string{"@"}, Patterns: []string{"etc/pip.conf"}},

	{Class: Secret, Base: InToolchain, What: "a login token", Patterns: []string{".env", ".netrc", ".pypirc", "credentials", "credentials.toml", "auth.json"}},
	{Class: Secret, Base: InToolchain, What: "a login token", Holding: npmTokens, Patterns: []string{".npmrc", "etc/npmrc"}},
}

// InstalledTrees hold other people's files, which package managers must stay
// free to replace. The table does not apply in them.
var InstalledTrees = []string{"node_modules", "site-packages", "__pycache__"}

// VendoredTrees are where other package managers unpack. They are often
// committed, so only the kernel level's rule against new files spares them.
var VendoredTrees = []string{"vendor", "_deps", ".terraform", "Pods", "bower_components"}

// exampleWords mark a file that shows the shape of a secret, as in .env.example.
var exampleWords = []string{"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "default", "defaults", "schema"}
