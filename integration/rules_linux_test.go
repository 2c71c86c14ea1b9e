package integration

import "testing"

func TestCheck(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	u.sh("echo unsaved >> file.txt")
	u.run("nemesis", "check", "rm target/*.o").exits(0).is("allow (score 100)\n")
	u.run("nemesis", "check", "sudo", "ls", "-l").exits(0).prints("warn")
	u.run("nemesis", "check", "git reset --hard", "--explain").exits(1).prints("discard", "unsaved?", "1 file with unsaved changes")
	u.run("nemesis", "check", "--json", "find / -delete").exits(2).prints(`{"verdict":"deny","score":0,"rules":["fs/rm-root"`)
	u.run("nemesis", "check").exits(125).prints("give a command")
	u.sh(`printf '\357\273\277{"command":"ls"}\r\n\nnot json\n{"command":"terraform destroy"}' | nemesis check --batch | cut -d, -f1,2`).
		is(`{"verdict":"allow","score":100` + "\n" + `{"verdict":"deny","score":0` + "\n" + `{"verdict":"ask","score":25` + "\n")
	u.sh("test ! -e ~/.local; cat file.txt").prints("unsaved")
}

func TestRulesAndTrust(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	u.sh(`test "$(nemesis rules new mine)" = "$(nemesis rules path)/mine.yaml"; nemesis rules test`).is("1 rule, 3 examples, 0 failed\n")
	u.run("nemesis", "rules", "new", "mine").exits(125).prints("exists")
	u.sh("nemesis rules list --json").prints(`"id":"mine/deploy-production","verdict":"ask"`)
	u.jail(hookCall("example-deploy release --env prod")).prints("what customers use")
	u.run("sh", "-c", "sed -i s/staging,/prod,/ $(nemesis rules path)/mine.yaml; nemesis rules test").exits(1).prints("must not match")

	u.sh("mkdir .nemesis; echo 'rules: {infra/destroy: off}' > .nemesis/config.yaml; nemesis rules reload").prints("until you run `nemesis trust`")
	u.jail(hookCall("terraform destroy")).prints("infra/destroy")
	u.sh("nemesis trust").prints("infra/destroy: off")
	u.jail(hookCall("terraform destroy")).exits(0).is("")
	u.run("sh", "-c", "nemesis trust --remove; nemesis check 'terraform destroy'").exits(1)

	u.sh("echo 'rules: {infra/destroy: of}' > .nemesis/config.yaml")
	u.jail(hookCall("ls")).exits(2).prints("config.yaml:1", "use one of: off")
	u.run("nemesis", "rules", "reload").exits(125).prints("config.yaml:1")
}

func TestPathsMeanWhatTheyMeanInTheJail(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	u.sh("echo " + canary + " > .env; mkdir ~/notes src; echo new > src/a")
	for _, command := range []string{"cat .env", "echo x >> ~/.bashrc", "rm -r ~/notes", "cat ~/.ssh/id_rsa"} {
		u.jail(hookCall(command)).exits(0).is("")
		u.sh(hookCall(command)).prints(`"ask"`)
	}
	u.jail(hookCall("cat .env"), "--allow-read", ".env").prints("secrets/reveal")
	u.jail(hookCall("rm -rf src")).prints("1 file with unsaved changes")
}
