package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/checkpoint"
)

func undoCommand() *cobra.Command {
	var options restoreOptions
	return options.addTo(&cobra.Command{
		Use:   "undo [PATH...]",
		Short: "Restore the newest checkpoint that differs from the present",
		Long: `Restore the newest checkpoint that differs from the present, or from the given paths.
It shows what will change, and checkpoints the present first, so a second undo takes the first one back.`,
		RunE: func(cmd *cobra.Command, args []string) error { return options.restore(cmd, "", args) },
	})
}

// restoration is a checkpoint, with what restoring it would change.
type restoration struct {
	workplace
	target  checkpoint.Checkpoint
	paths   []string
	changes []checkpoint.Change
}

// plan takes the newest checkpoint that differs, if id is "".
func plan(cmd *cobra.Command, id string, paths []string) (r restoration, err error) {
	if r.workplace, err = openWorkplace(); err == nil && id != "" {
		r.target, err = r.find(cmd, id)
	}
	if err == nil {
		r.paths, err = r.relative(paths)
	}
	switch {
	case err != nil:
	case id == "":
		r.target, r.changes, err = r.LatestDifferent(cmd.Context(), r.paths)
	default:
		r.changes, err = r.Compare(cmd.Context(), r.target, r.paths)
	}
	return r, err
}

func changeCells(c checkpoint.Change) []string {
	name := c.Path
	switch c.Kind {
	case "folder":
		name += "/"
	case "branch", "tag", "stash":
		name = c.Kind + " " + name
	}
	if c.Detail != "" {
		name += " (" + c.Detail + ")"
	}
	return []string{string(c.Op), name}
}

type restoreOptions struct{ yes, dryRun bool }

func (o *restoreOptions) addTo(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVarP(&o.dryRun, "dry-run", "n", false, "only show what would change")
	return cmd
}

func (o *restoreOptions) restore(cmd *cobra.Command, id string, paths []string) error {
	r, err := plan(cmd, id, paths)
	out := cmd.OutOrStdout()
	if errors.Is(err, checkpoint.ErrNone) {
		fmt.Fprintf(out, "Nothing to restore: %s has no checkpoints. If it has moved, see `nemesis checkpoint list --all`.\n", action.Printable(r.Project, 200))
		return nil
	} else if err != nil {
		return err
	}
	if r.changes == nil {
		fmt.Fprintln(out, "Nothing to restore: "+map[bool]string{true: "no checkpoint differs from the present.", false: "the project is as that checkpoint has it."}[id == ""])
		return nil
	}
	r.preview(cmd, o.dryRun)
	if o.dryRun {
		return nil
	}
	if !o.yes {
		fmt.Fprint(out, "Restore? [y/N] ")
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		if !isTerminal(cmd.InOrStdin()) {
			fmt.Fprintln(out)
		}
		if word := strings.ToLower(strings.TrimSpace(answer)); word != "y" && word != "yes" {
			notice(cmd.ErrOrStderr(), "nothing was changed; to restore without the question, add --yes")
			return exitStatus(1)
		}
	}
	before, err := r.Service.Restore(cmd.Context(), r.Vault, r.target, r.paths)
	if before.ID == "" {
		return err
	}
	outcome := "Restored"
	if err != nil {
		outcome = "Restored in part"
	}
	fmt.Fprintf(out, "%s. To take this back: nemesis checkpoint restore %s\n", outcome, before.ID)
	r.finish(cmd)
	return err
}

// preview lists every change to git, and of a long list of files only the start.
func (r restoration) preview(cmd *cobra.Command, whole bool) {
	const maxFiles = 30
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "Checkpoint %s of %s, taken %s, %s\n", r.target.ID, action.Printable(r.Project, 200), when(r.target.Time), action.Printable(r.target.Reason, 200))
	rows, files := newTable(out), map[checkpoint.Op]int{}
	for _, change := range r.changes {
		if change.IsFile() {
			files[change.Op]++
		}
		if whole || !change.IsFile() || files[change.Op] <= maxFiles {
			rows.row(append([]string{""}, changeCells(change)...)...)
		}
	}
	for _, op := range []checkpoint.Op{checkpoint.BringBack, checkpoint.Revert, checkpoint.Remove} {
		if !whole && files[op] > maxFiles {
			rows.row("", string(op), fmt.Sprintf("… %d more files; see `nemesis checkpoint diff %s`", files[op]-maxFiles, r.target.ID))
		}
	}
	rows.flush()
}
