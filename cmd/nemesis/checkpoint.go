package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/checkpoint"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/state"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

func checkpointCommand() *cobra.Command {
	return group("checkpoint", "Save, list and restore states of this project", checkpointCreate(), checkpointList(), checkpointDiff(), checkpointRestore(), checkpointPrune())
}

// workplace is the project that a command is run in.
type workplace struct {
	*enforce.Service
	*checkpoint.Vault
	// dir is the real path of the current folder.
	dir string
}

func openWorkplace() (workplace, error) {
	if err := outsideJail(); err != nil {
		return workplace{}, err
	}
	dirs, project, err := here()
	if err != nil {
		return workplace{}, err
	}
	dir, err := syscall.Getwd()
	return workplace{enforce.NewService(dirs, nil), checkpoint.Around(dirs, dir, project), dir}, err
}

// find looks for an id in this project, and then in every other.
func (w *workplace) find(cmd *cobra.Command, id string) (checkpoint.Checkpoint, error) {
	c, err := w.Find(cmd.Context(), id)
	if other, found := checkpoint.Holding(w.Dirs, id); errors.Is(err, checkpoint.ErrUnknown) && found {
		w.Vault = other
		c, err = w.Find(cmd.Context(), id)
	}
	if errors.Is(err, checkpoint.ErrUnknown) {
		err = fmt.Errorf("there is no checkpoint %s; see `nemesis checkpoint list`", id)
	}
	return c, err
}

// relative turns the user's paths into the project's. It follows no link in the project.
func (w *workplace) relative(paths []string) (names []string, err error) {
	for _, given := range paths {
		path := given
		if !filepath.IsAbs(path) {
			path = filepath.Join(w.dir, path)
		} else if shown, _ := os.Getwd(); strings.HasPrefix(path+"/", shown+"/") {
			path = w.dir + path[len(shown):]
		}
		name, err := filepath.Rel(w.Project, path)
		if err != nil || !filepath.IsLocal(name) || given == "" {
			return nil, fmt.Errorf("%q is not in the project, %s", given, w.Project)
		}
		names = append(names, name)
	}
	return names, nil
}

// finish writes the record. What the user has done stands even if that fails.
func (w *workplace) finish(cmd *cobra.Command) {
	if err := w.Store.Close(); err != nil {
		notice(cmd.ErrOrStderr(), err.Error())
	}
}

func checkpointCreate() *cobra.Command {
	var message string
	var include []string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "create [MESSAGE]", Short: "Take a checkpoint, and print its id",
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := openWorkplace()
			if err != nil {
				return err
			}
			if !state.CanBeProject(w.Project, w.Dirs.Home) || strings.HasPrefix(w.Dirs.State+"/", w.Project+"/") {
				return fmt.Errorf("%s is not a project; change to a project's folder", w.Project)
			}
			request := checkpoint.Request{Reason: w.UserLog(w.Project).Redact(cmp.Or(message, strings.Join(args, " "), "by hand")), Always: true}
			if request.Named, err = w.relative(include); err != nil {
				return err
			}
			c, err := w.Take(cmd.Context(), request)
			if err != nil {
				return fmt.Errorf("no checkpoint was taken: %w", err)
			}
			printRows(cmd, []checkpoint.Checkpoint{c}, asJSON, "", func(c checkpoint.Checkpoint) []string { return []string{c.ID} })
			w.Note(w.Project, store.Event{Kind: store.Checkpoint, Subject: c.Reason, Checkpoint: c.ID})
			w.finish(cmd)
			return nil
		},
	}
	cmd.Flags().StringVarP(&message, "message", "m", "", "say what it is for")
	cmd.Flags().StringArrayVar(&include, "include", nil, "also hold the ignored files at `PATH`")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// vaults are this project's, or every project's.
func vaults(all bool) ([]*checkpoint.Vault, policy.Dirs, error) {
	w, err := openWorkplace()
	if err != nil {
		return nil, policy.Dirs{}, err
	} else if all {
		return checkpoint.All(w.Dirs), w.Dirs, nil
	}
	return []*checkpoint.Vault{w.Vault}, w.Dirs, nil
}

func checkpointCells(withProject bool) func(checkpoint.Checkpoint) []string {
	return func(c checkpoint.Checkpoint) []string {
		if c.Partial {
			c.Reason += " (some paths only)"
		}
		if withProject {
			return []string{c.ID, when(c.Time), c.Project, c.Reason}
		}
		return []string{c.ID, when(c.Time), c.Reason}
	}
}

func checkpointList() *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the checkpoints, newest first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			chosen, _, err := vaults(all)
			var found []checkpoint.Checkpoint
			for _, vault := range chosen {
				list, failure := vault.List(cmd.Context())
				found, err = append(found, list...), errors.Join(err, failure)
			}
			if err == nil || found != nil {
				printRows(cmd, found, asJSON, "there are no checkpoints; take one with `nemesis checkpoint create`", checkpointCells(all))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list those of every project")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func checkpointDiff() *cobra.Command {
	var patch, asJSON bool
	cmd := &cobra.Command{
		Use: "diff [ID [PATH...]]", Short: "Show what restoring a checkpoint would change",
		Long: "Show what restoring a checkpoint would change. Without an ID, it is the one that `nemesis undo` would restore.",
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := plan(cmd, append(args, "")[0], args[min(1, len(args)):])
			switch {
			case err != nil:
				return err
			case patch && r.changes != nil:
				out := cmd.OutOrStdout()
				if isTerminal(out) {
					out = plainText{out}
				}
				return r.Patch(cmd.Context(), r.target, r.paths, out)
			}
			printRows(cmd, r.changes, asJSON, "nothing differs", changeCells)
			return nil
		},
	}
	cmd.Flags().BoolVarP(&patch, "patch", "p", false, "show the changes to files since the checkpoint, as git diff would")
	jsonFlag(cmd, &asJSON)
	cmd.MarkFlagsMutuallyExclusive("patch", "json")
	return cmd
}

func checkpointRestore() *cobra.Command {
	var options restoreOptions
	return options.addTo(&cobra.Command{
		Use: "restore ID [PATH...]", Short: "Bring the project, or some paths, back to a checkpoint",
		Long: "Bring the project, or some paths, back to a checkpoint. The present is checkpointed first.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "" {
				return errors.New("give an id from `nemesis checkpoint list`, or use `nemesis undo`")
			}
			return options.restore(cmd, args[0], args[1:])
		},
	})
}

func checkpointPrune() *cobra.Command {
	var all, asJSON bool
	var age *time.Duration
	var mebibytes uint32
	cmd := &cobra.Command{
		Use: "prune", Short: "Remove old checkpoints now", Args: cobra.NoArgs,
		Long: "Remove old checkpoints now, as nemesis does each day. The newest stays, and so does each running session's first.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			chosen, dirs, err := vaults(all)
			if err != nil {
				return err
			}
			rules, err := (&policy.Loader{Dirs: dirs}).Load("")
			if err != nil {
				return err
			}
			limits := rules.Checkpoints
			if age != nil {
				limits.Age = *age
			}
			if cmd.Flags().Changed("mebibytes") {
				limits.Bytes = int64(mebibytes) << 20
			}
			var removed []checkpoint.Checkpoint
			for _, vault := range chosen {
				gone, failure := vault.Prune(cmd.Context(), limits)
				removed, err = append(removed, gone...), errors.Join(err, failure)
			}
			printRows(cmd, removed, asJSON, "nothing was removed", func(c checkpoint.Checkpoint) []string { return append([]string{"removed"}, checkpointCells(all)(c)...) })
			return err
		},
	}
	cmd.Flags().Func("older-than", "remove those older than `AGE`, such as 12h or 7d", func(text string) error {
		d, err := parseAge(text)
		age = &d
		return err
	})
	cmd.Flags().Uint32Var(&mebibytes, "mebibytes", 0, "remove the oldest until the rest fit in `N` MiB")
	cmd.Flags().BoolVar(&all, "all", false, "prune those of every project")
	jsonFlag(cmd, &asJSON)
	return cmd
}
