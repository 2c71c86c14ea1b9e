package agents

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

// Document is an agent's settings, or a table in them. A nil one reads as empty.
type Document map[string]any

// At returns the table at a path of keys.
func (d Document) At(keys ...string) Document {
	for _, key := range keys {
		d, _ = d[key].(map[string]any)
	}
	return d
}

// Text returns "" for what is no text.
func (d Document) Text(key string) string {
	text, _ := d[key].(string)
	return text
}

// List returns nil for what is no list.
func (d Document) List(key string) []any {
	list, _ := d[key].([]any)
	return list
}

// MaxDocument is the size of the largest settings file that is read.
const MaxDocument = 4 << 20

// BOM may start any settings file.
const BOM = "\ufeff"

// ReadSettings returns a file's content. It does not wait on a FIFO.
func ReadSettings(open func(name string, flag int, mode fs.FileMode) (*os.File, error), name string) ([]byte, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: file.Name(), Err: errors.New("not a regular file")}
	}
	content, err := io.ReadAll(io.LimitReader(file, MaxDocument+1))
	if len(content) > MaxDocument {
		return nil, &fs.PathError{Op: "read", Path: file.Name(), Err: errors.New("larger than the limit of 4 MiB")}
	}
	return content, err
}

// ReadDocument is [ParseDocument] of a file.
func ReadDocument(path string) (Document, error) {
	content, err := ReadSettings(os.OpenFile, path)
	if err != nil {
		return nil, err
	}
	return ParseDocument(path, content)
}

// ParseDocument reads TOML, YAML, or JSON with comments, as the name says. An empty file is an empty document.
func ParseDocument(name string, content []byte) (Document, error) {
	var document map[string]any
	var err error
	switch content = bytes.TrimPrefix(content, []byte(BOM)); {
	case filepath.Ext(name) == ".toml":
		err = toml.Unmarshal(content, &document)
	case filepath.Ext(name) == ".yaml":
		err = yaml.Unmarshal(content, &document)
	case len(bytes.TrimSpace(content)) > 0:
		// A line comment needs its end.
		if content, err = hujson.Standardize(slices.Concat(content, []byte("\n"))); err == nil {
			decoder := json.NewDecoder(bytes.NewReader(content))
			decoder.UseNumber()
			if err = decoder.Decode(&document); err == nil && document == nil {
				err = errors.New("null is no object")
			}
		}
	}
	if document == nil {
		document = map[string]any{}
	}
	return document, err
}

// Rewrite returns a copy of settings with a change, and without comments.
func Rewrite(name string, content []byte, change func(Document)) ([]byte, error) {
	before, err := ParseDocument(name, content)
	if err != nil {
		return nil, err
	}
	after, _ := ParseDocument(name, content)
	switch change(after); {
	case reflect.DeepEqual(before, after) && json.Valid(content):
		return content, nil
	case filepath.Ext(name) == ".toml":
		return toml.Marshal(after)
	case filepath.Ext(name) == ".yaml":
		return yaml.Marshal(after)
	}
	return json.MarshalIndent(after, "", "  ")
}
