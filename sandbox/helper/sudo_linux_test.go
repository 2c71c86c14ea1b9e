package helper

import (
	"os/user"
	"strings"
	"testing"
)

func TestTheUsersEnvironmentComesBack(t *testing.T) {
	const bySudo = "HOME=/root USER=root LOGNAME=root MAIL=/m PATH=/secure SHELL=/rootsh SUDO_UID=7 GIVEN=now NEMESIS_HELPER_FD=1"
	for _, c := range []struct {
		before       string
		homeIsTheirs bool
		want         string
	}{
		{"HOME=/work PATH=/mine SHELL=/zsh KEY=k GIVEN=old", false, "GIVEN=now HOME=/work KEY=k LOGNAME=dev PATH=/mine SHELL=/zsh USER=dev"},
		{"", false, "GIVEN=now HOME=/home/dev LOGNAME=dev PATH=/secure SHELL=/rootsh USER=dev"},
		{"", true, "GIVEN=now HOME=/root LOGNAME=dev PATH=/secure SHELL=/rootsh USER=dev"},
	} {
		env := userEnvironment(strings.Fields(bySudo), strings.Fields(c.before), &user.User{Username: "dev", HomeDir: "/home/dev"}, c.homeIsTheirs)
		if got := strings.Join(env, " "); got != c.want {
			t.Errorf("from %q: got %s, want %s", c.before, got, c.want)
		}
	}
}

func TestAPathStaysOnePathInTheProfile(t *testing.T) {
	if got := string(Profile(`/opt/my "apps"/*/nemesis`)); !strings.Contains(got, `profile nemesis "/opt/my\040\042apps\042/\052/nemesis" flags`) {
		t.Error(got)
	}
	if onlyRootWrites("/tmp/nemesis") == nil || onlyRootWrites("/tmp") == nil {
		t.Error("a path that anyone can write to would get a profile")
	}
}
