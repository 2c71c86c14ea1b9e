package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/quarantine"
)

func quarantineCommand() *cobra.Command {
	return group("quarantine", "Review the files that were moved away as malware", quarantineList(), quarantineShow(), quarantineRestore(), quarantinePurge())
}

// heldItems returns those of every project, and an error for any that cannot be read.
func heldItems() (w workplace, items []quarantine.Item, err error) {
	if w, err = openWorkplace(); err != nil {
		return w, nil, err
	}
	items, err = quarantine.Everything(w.Dirs)
	return w, items, err
}

// chosenItems takes the starts of ids, or with all this project's items.
func chosenItems(ids []string, all bool) (w workplace, chosen []quarantine.Item, err error) {
	w, items, err := heldItems()
	if all == (len(ids) > 0) {
		return w, nil, errors.New("give ids from `nemesis quarantine list`, or --all")
	} else if all {
		return w, slices.DeleteFunc(items, func(item quarantine.Item) bool { return item.Project != w.Project }), err
	}
	for _, id := range ids {
		named := slices.DeleteFunc(slices.Clone(items), func(item quarantine.Item) bool { return id == "" || !strings.HasPrefix(item.ID, strings.ToLower(id)) })
		if len(named) != 1 {
			return w, nil, errors.Join(fmt.Errorf("%s names %s; see `nemesis quarantine list`", id, count(len(named), "item")), err)
		}
		chosen = append(chosen, named...)
	}
	return w, chosen, nil
}

func quarantineList() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List what is held, from every project", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, items, err := heldItems()
			if err == nil || items != nil {
				printRows(cmd, items, asJSON, "nothing is in quarantine", func(i quarantine.Item) []string { return []string{i.ID, when(i.Time), i.Path, i.Signals.String()} })
			}
			return err
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func quarantineShow() *cobra.Command {
	var asJSON, content bool
	cmd := &cobra.Command{
		Use: "show ID", Short: "Say why a file is held", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			w, items, err := chosenItems(ids, false)
			if err != nil {
				return err
			}
			switch item, out := items[0], cmd.OutOrStdout(); {
			case content && isTerminal(out):
				return quarantine.Of(w.Dirs, item.Project).Content(item, plainText{out})
			case content:
				return quarantine.Of(w.Dirs, item.Project).Content(item, out)
			case asJSON:
				printJSON(out, item)
			default:
				fmt.Fprintf(out, "%s\nheld since %s; %d bytes, mode %o, SHA-256 %s\n", action.Printable(item.Path, 1000), when(item.Time), item.Size, item.Mode, item.SHA256)
				for i, signal := range item.Signals {
					printSignals(out, item.Signals[i:i+1])
					fmt.Fprintln(out, "   ", signal.Type.Description().Meaning)
				}
				fmt.Fprintf(out, "To read it: nemesis quarantine show %s --content\nThen: nemesis quarantine purge %[1]s, or if it is harmless, nemesis quarantine restore %[1]s\n", item.ID)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&content, "content", false, "print the file itself")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// release restores or purges each item, and goes on after one that fails.
func release(cmd *cobra.Command, ids []string, all, restore bool, to string) error {
	w, items, err := chosenItems(ids, all)
	if err == nil && len(items) == 0 {
		notice(cmd.ErrOrStderr(), "nothing of this project's is in quarantine")
	}
	for _, item := range items {
		if !restore && quarantine.Lingers(item) {
			notice(cmd.ErrOrStderr(), "the same bytes are at "+item.Path+" again, and stay there")
		}
		if failure := w.Release(cmd.Context(), item, restore, to); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", item.ID, failure))
			continue
		}
		fmt.Fprintln(cmd.OutOrStdout(), map[bool]string{true: "restored", false: "purged"}[restore], action.Printable(item.Path, 1000))
		w.finish(cmd)
	}
	return err
}

func quarantineRestore() *cobra.Command {
	var all bool
	var to string
	cmd := &cobra.Command{
		Use: "restore ID...", Short: "Put a file back, and trust its bytes from now on",
		RunE: func(cmd *cobra.Command, ids []string) (err error) {
			if to != "" {
				if to, err = filepath.Abs(to); err != nil || len(ids) != 1 {
					return errors.Join(err, errors.New("--to takes one id"))
				}
			}
			return release(cmd, ids, all, true, to)
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "put it at `PATH`, which must not exist")
	cmd.Flags().BoolVar(&all, "all", false, "restore all of this project's")
	return cmd
}

func quarantinePurge() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "purge ID...", Short: "Delete a held file for good",
		RunE: func(cmd *cobra.Command, ids []string) error {
			return release(cmd, ids, all, false, "")
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "purge all of this project's")
	cmd.Flags().BoolP("yes", "y", false, "has no effect, since nothing is asked")
	return cmd
}
