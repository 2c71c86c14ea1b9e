package install

import (
	"fmt"
	"maps"
	"slices"
)

// These work on decoded settings, and say what an edit of the text must come to.

// same takes numbers by their spelling, since each format decodes them to another type.
func same(a, b any) bool {
	switch a := a.(type) {
	case object:
		other, isTable := b.(object)
		return isTable && maps.EqualFunc(a, other, same)
	case []any:
		other, isList := b.([]any)
		return isList && slices.EqualFunc(a, other, same)
	}
	_, aIsText := a.(string)
	_, bIsText := b.(string)
	return aIsText == bIsText && fmt.Sprint(a) == fmt.Sprint(b)
}

func size(value any) int {
	table, _ := value.(object)
	list, _ := value.([]any)
	return len(table) + len(list)
}

func steps(keys []string) (path []any) {
	for _, key := range keys {
		path = append(path, key)
	}
	return path
}

// nested wraps a value in tables, and first in a list if it is an item.
func nested(path []string, value any, asItem bool) any {
	if asItem {
		value = []any{value}
	}
	for _, key := range slices.Backward(path) {
		value = object{key: value}
	}
	return value
}

// inserted returns a copy with a value added. It does not fit where something of another type is in the way.
func inserted(into any, path []string, value any, asItem bool) (result any, fits bool) {
	if into == nil {
		return nested(path, value, asItem), true
	}
	if len(path) == 0 {
		list, isList := into.([]any)
		return append(slices.Clone(list), value), isList && asItem
	}
	table, isTable := into.(object)
	if !isTable {
		return nil, false
	}
	table = maps.Clone(table)
	table[path[0]], fits = inserted(table[path[0]], path[1:], value, asItem)
	return table, fits
}

// dropped returns a copy without what is at a path.
func dropped(from any, path []any) any {
	switch from := from.(type) {
	case object:
		key, _ := path[0].(string)
		if from = maps.Clone(from); len(path) == 1 {
			delete(from, key)
		} else {
			from[key] = dropped(from[key], path[1:])
		}
		return from
	case []any:
		index, _ := path[0].(int)
		if from = slices.Clone(from); len(path) == 1 {
			return slices.Delete(from, index, index+1)
		}
		from[index] = dropped(from[index], path[1:])
		return from
	}
	return from
}

// hollowed returns a copy without the keys that hold nothing, which the formats spell in several ways.
func hollowed(value any) any {
	table, isTable := value.(object)
	if !isTable {
		if list, isList := value.([]any); isList && len(list) == 0 {
			return nil
		}
		return value
	}
	filled := object{}
	for key, inner := range table {
		if inner = hollowed(inner); inner != nil {
			filled[key] = inner
		}
	}
	if len(filled) == 0 {
		return nil
	}
	return filled
}
