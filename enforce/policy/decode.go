package policy

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// decoder fills structs from YAML by their json tags. Unlike a library's, it
// names the line and the mend of every fault, and takes one item for a list.
type decoder struct {
	file    Source
	line    int
	notices []string
}

// choice is a text with a fixed set of values.
type choice interface{ choices() []string }

// validated is a value that checks itself once it is filled.
type validated interface{ validate(*decoder) error }

var _ = []validated{(*Rule)(nil), (*Chain)(nil), (*Query)(nil), (*Step)(nil), (*Retention)(nil), (*Budget)(nil), (*Judge)(nil),
	(*Selector)(nil), (*Setting)(nil), (*Argument)(nil), (*EffectSelector)(nil), (*Pattern)(nil), (*Phrase)(nil)}

func (d *decoder) source() Source {
	source := d.file
	source.Line = d.line
	return source
}

func (d *decoder) notice(text string) { d.notices = append(d.notices, d.source().String()+": "+text) }

// decodeFile fills one T for each document of a file.
func decodeFile[T any](source Source, content []byte) (documents []*T, notices []string, err error) {
	values, err := readYAML(source, content)
	if err != nil {
		return nil, nil, err
	}
	d := &decoder{file: source}
	for _, v := range values {
		document := new(T)
		if err := d.decode(v, reflect.ValueOf(document).Elem(), "the file", 0); err != nil {
			return nil, nil, &FileError{d.source(), err}
		}
		documents = append(documents, document)
	}
	return documents, d.notices, nil
}

func (d *decoder) decode(v *value, into reflect.Value, name string, depth int) error {
	if d.line = v.line; v.shape == null {
		return nil
	}
	if depth > maxNesting {
		return errNesting
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	if err := d.fill(v, into, name, depth+1); err != nil {
		return err
	}
	if self, checks := reflect.TypeAssert[validated](into.Addr()); checks {
		d.line = v.line
		return self.validate(d)
	}
	return nil
}

func (d *decoder) fill(v *value, into reflect.Value, name string, depth int) error {
	text, isText := reflect.TypeAssert[encoding.TextUnmarshaler](into.Addr())
	switch kind := into.Kind(); {
	case into.Type() == reflect.TypeFor[Ignored]():
		d.notice(name + " has no effect; remove it")
		into.SetBool(true)
		return nil
	case into.Type() == reflect.TypeFor[Reason]() && v.shape == mapping && len(v.items) > 0:
		english := max(0, slices.IndexFunc(v.items, func(item *value) bool { return item.key == "en" }))
		return d.decode(v.items[english], into, name, depth)
	case kind == reflect.Slice:
		return d.list(v, into, name, depth)
	case (kind == reflect.Struct || kind == reflect.Map) && !isText:
		if v.shape != mapping {
			return fmt.Errorf("%s must be a map; write lines of `key: value` under it", name)
		}
		return d.mapping(v, into, depth)
	case v.shape != scalar:
		return fmt.Errorf("%s must be one value; put it in quotes if it holds `: `, [ or {", name)
	case isText:
		return text.UnmarshalText([]byte(v.text))
	}
	return setScalar(v.text, into, name)
}

func (d *decoder) list(v *value, into reflect.Value, name string, depth int) error {
	items := v.items
	if v.shape != list {
		items = []*value{v}
	}
	items = slices.DeleteFunc(slices.Clone(items), func(item *value) bool { return item.shape == null })
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.decode(item, into.Index(i), "an item of "+name, depth); err != nil {
			return err
		}
	}
	return nil
}

// keys lists the keys of a struct, in the order of its fields. One that files may not set is "".
func keys(t reflect.Type) []string {
	names := make([]string, t.NumField())
	for i := range names {
		if name, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); name != "-" {
			names[i] = name
		}
	}
	return names
}

func (d *decoder) mapping(v *value, into reflect.Value, depth int) error {
	if into.Kind() == reflect.Map {
		into.Set(reflect.MakeMap(into.Type()))
		for _, item := range v.items {
			element := reflect.New(into.Type().Elem()).Elem()
			if err := d.decode(item, element, item.key, depth); err != nil {
				return err
			}
			into.SetMapIndex(reflect.ValueOf(item.key), element)
		}
		return nil
	}
	known := keys(into.Type())
	for _, item := range v.items {
		if strings.HasPrefix(item.key, "x-") {
			continue
		}
		field := slices.IndexFunc(known, func(key string) bool { return key != "" && strings.EqualFold(key, item.key) })
		if field < 0 {
			d.line = item.line
			return fmt.Errorf("unknown key %q; use one of: %s", item.key, strings.Join(strings.Fields(strings.Join(known, " ")), ", "))
		}
		if err := d.decode(item, into.Field(field), known[field], depth); err != nil {
			return err
		}
	}
	return nil
}

func choose(c choice, text, name string) (string, error) {
	if word := strings.ToLower(strings.TrimSpace(text)); slices.Contains(c.choices(), word) {
		return word, nil
	}
	return "", fmt.Errorf("%s cannot be %q; use one of: %s", name, text, strings.Join(c.choices(), ", "))
}

var truths = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func setScalar(text string, into reflect.Value, name string) error {
	if c, fixed := reflect.TypeAssert[choice](into); fixed {
		word, err := choose(c, text, name)
		into.SetString(word)
		return err
	}
	word := strings.ToLower(strings.TrimSpace(text))
	switch into.Kind() {
	case reflect.Bool:
		truth, valid := truths[word]
		if !valid {
			return fmt.Errorf("%s cannot be %q; use true or false", name, text)
		}
		into.SetBool(truth)
	case reflect.Int:
		number, err := strconv.Atoi(strings.ReplaceAll(word, "_", ""))
		if err != nil || number < 0 {
			return errors.New(name + " must be a whole number, 0 or more")
		}
		into.SetInt(int64(number))
	default:
		into.SetString(text)
	}
	return nil
}
