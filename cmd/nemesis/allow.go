package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce/grant"
	"github.com/nemesis-sandbox/nemesis/sandbox"
)

func allowCommand() *cobra.Command {
	var list, remove, asJSON bool
	cmd := &cobra.Command{
		Use:   "allow host|port|read|write|remote|token|access VALUE...",
		Short: "Remember a grant for this project's jail",
		Long: `Remember a grant for this project's jail. The values are those of the --allow flags of nemesis shell.
Hosts, ports and remotes apply to running sessions at once, and the rest from the next session.
At kernel level, so does a grant of a file that the kernel refuses by its name, which need not exist.`,
		Example: `  nemesis allow host example.com '*.example.org:8443'
  nemesis allow port 5432
  nemesis allow read ~/notes
  nemesis allow remote git@example.com:team/app.git
  nemesis allow token GH_TOKEN NPM_TOKEN=registry.example.com
  nemesis allow access docker
  nemesis allow --remove port 5432`,
		ValidArgs: sandbox.GrantKinds,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch err := outsideJail(); {
			case err != nil:
				return err
			case list && (remove || len(args) > 0):
				return errors.New("--list takes nothing else")
			case list || len(args) == 0 && !remove:
				return listGrants(cmd, asJSON)
			case len(args) < 2 || !slices.Contains(sandbox.GrantKinds, args[0]) && (!remove || args[0] != grant.Action):
				return errors.New("give host, port, read, write, remote, token or access, and then a value, as in `nemesis allow host example.com`")
			}
			var grants []grant.Grant
			for _, value := range args[1:] {
				if g := (grant.Grant{Kind: args[0], Value: value}); g.IsPath() {
					grants = append(grants, g)
					continue
				}
				for item := range strings.SplitSeq(value, ",") {
					grants = append(grants, grant.Grant{Kind: args[0], Value: strings.TrimSpace(item)})
				}
			}
			changed, err := sandbox.ChangeGrants(cmd.Context(), grants, remove)
			if err != nil {
				return err
			}
			return reportGrants(cmd, changed, remove, asJSON)
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "list this project's grants")
	cmd.Flags().BoolVar(&remove, "remove", false, "withdraw the grant")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func listGrants(cmd *cobra.Command, asJSON bool) error {
	grants, err := sandbox.Grants()
	if err == nil {
		printRows(cmd, grants, asJSON, "this project has no grants", func(g grant.Grant) []string { return []string{g.Kind, g.Value, g.Subject, g.Dir} })
	}
	return err
}

func reportGrants(cmd *cobra.Command, changed sandbox.Changed, removed, asJSON bool) error {
	printRows(cmd, changed.Grants, asJSON, "", func(g grant.Grant) []string {
		text := fmt.Sprintf("%s %s %s for %s", map[bool]string{false: "allowed", true: "removed"}[removed], g.Kind, g.Value, changed.Project)
		switch {
		case changed.Running == 0:
		case g.IsPath():
			text += ", from the next session; the kernel's rules by name follow it at once"
		case g.Kind == grant.Token || g.Kind == grant.Access:
			text += ", from the next session"
		default:
			text += ", also in " + count(changed.Running, "running session")
		}
		if g.Kind == grant.Access && !removed {
			notice(cmd.ErrOrStderr(), sandbox.Accesses[g.Value].Price)
		}
		return []string{text}
	})
	for _, problem := range changed.Problems {
		notice(cmd.ErrOrStderr(), problem.Error())
	}
	return exitStatus(min(len(changed.Problems), 1))
}
