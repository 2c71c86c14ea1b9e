package policy

import (
	"encoding"
	"reflect"
)

type object = map[string]any

// schemaOf describes a file format in JSON Schema, from the types that decode it.
func schemaOf[T any](title string) object {
	definitions := object{}
	schema := describe(reflect.TypeFor[T](), definitions)
	schema["$schema"], schema["title"], schema["$defs"] = "https://json-schema.org/draft/2020-12/schema", title, definitions
	return schema
}

func describe(t reflect.Type, definitions object) object {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	text := object{"type": []string{"string", "number"}}
	switch zero := reflect.New(t).Interface().(type) {
	case choice:
		return object{"enum": zero.choices()}
	case encoding.TextUnmarshaler:
		return text
	case *Ignored:
		return object{"deprecated": true}
	case *Reason:
		return object{"type": []string{"string", "object"}, "additionalProperties": text}
	}
	switch t.Kind() {
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int:
		return object{"type": "integer", "minimum": 0}
	case reflect.Slice:
		item := describe(t.Elem(), definitions)
		return object{"anyOf": []object{{"type": "array", "items": item}, item}}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": describe(t.Elem(), definitions)}
	case reflect.Struct:
		if definitions[t.Name()] == nil {
			properties := object{}
			definitions[t.Name()] = object{"type": "object", "properties": properties, "patternProperties": object{"^x-": true}, "additionalProperties": false}
			for i, key := range keys(t) {
				if key == "" {
					continue
				}
				property := describe(t.Field(i).Type, definitions)
				if doc := t.Field(i).Tag.Get("doc"); doc != "" {
					property["description"] = doc
				}
				properties[key] = property
			}
		}
		return object{"$ref": "#/$defs/" + t.Name()}
	}
	return text
}
