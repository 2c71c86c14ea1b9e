package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/sandbox"
)

func cleanCommand() *cobra.Command {
	var caches, home, asJSON bool
	cmd := &cobra.Command{
		Use: "clean", Short: "Show the disk that each project's jail takes, and free it", Args: cobra.NoArgs,
		Long: "Show the disk that each project's jail takes. Nothing is removed without a flag, and checkpoints and quarantine never are.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			dirs, err := hostDirs()
			if err == nil && home {
				err = sandbox.CleanHome()
			}
			if err == nil && caches {
				err = sandbox.CleanCaches(dirs)
			}
			if err != nil {
				return err
			}
			size := func(what string, bytes int64) string { return fmt.Sprintf("%s %.1f MiB", what, float64(bytes)/(1<<20)) }
			usage := sandbox.DiskUsage(dirs)
			printRows(cmd, usage, asJSON, "no project has had a jail", func(u sandbox.Usage) []string {
				return []string{filepath.Base(u.Folder), size("caches", u.Caches), size("rest of home", u.Home), size("checkpoints and quarantine", u.History), map[bool]string{true: "in use"}[u.Running]}
			})
			if !caches && !home && !asJSON && usage != nil {
				notice(cmd.ErrOrStderr(), "to free the caches that are not in use: nemesis clean --caches")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&caches, "caches", false, "empty the package and build caches of every project in which no jail runs")
	cmd.Flags().BoolVar(&home, "home", false, "remove this project's private home, with the agents' conversations in it")
	jsonFlag(cmd, &asJSON)
	return cmd
}
