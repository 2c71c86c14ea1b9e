package rootfs

import (
	"path/filepath"
	"strings"
	"unicode"
)

// Shield returns the steps that protect files in the writable folders of a jail
// that is already assembled: frozen paths become read-only, and hidden ones read
// as a note. Each of their parents is pinned, so that neither can be swapped by
// a rename. All paths are real, though a frozen one may itself be a link.
func Shield(writable, frozen, hidden []string) Plan {
	var pins, covers Plan
	seen := map[string]bool{}
	cover := func(m Mount) {
		if seen[m.Path] || !WithinAny(m.Path, writable) {
			return
		}
		seen[m.Path] = true
		covers = append(covers, m)
		for dir := filepath.Dir(m.Path); !seen[dir+"/"] && WithinAny(filepath.Dir(dir), writable); dir = filepath.Dir(dir) {
			seen[dir+"/"] = true
			pins = append(pins, Mount{Kind: Pin, Path: dir})
		}
	}
	for _, path := range hidden {
		cover(Mount{Kind: Hide, Path: path, Content: secretNote(path)})
	}
	for _, path := range frozen {
		cover(Mount{Kind: Freeze, Path: path})
	}
	covers.sort()
	return append(pins, covers...)
}

// NoteStart is how every hidden file starts.
const NoteStart = "# nemesis hides this file because it holds secrets."

// secretNote is a comment in the formats that hold secrets, so a program that
// loads the file finds it empty rather than broken.
func secretNote(path string) string {
	return NoteStart + " The real one is unchanged.\n" +
		"# To show it, the user can start: nemesis shell --allow-read " + Quote(path) + "\n"
}

// Quote makes a path one word, for a command that the user is to copy. One that would not show as it is becomes PATH.
func Quote(path string) string {
	if strings.ContainsFunc(path, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return "PATH"
	} else if strings.ContainsAny(path, " '\"\\$`*?[]{}()<>|&;#~!") {
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return path
}
