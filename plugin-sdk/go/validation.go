package plugin

import (
	"context"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

const maxProblems = 100

// ValidateHandler reports what is wrong with a config, and changes nothing. An error means that
// it could not tell, not that the config is bad.
type ValidateHandler func(context.Context, *Validation) error

// Problem is one thing that is wrong with a config.
type Problem struct {
	// Field is a path such as "headers[0].value", or empty for the config as a whole.
	Field   string
	Message string
	// UnknownKey says that the plugin has no such field, whatever its value.
	UnknownKey bool
}

func (p Problem) Error() string {
	if p.Field == "" {
		return p.Message
	}
	return p.Field + ": " + p.Message
}

// Validation is a config to check before a release moves. It collects the problems.
type Validation struct {
	// Resource uses the plugin. It has no UID and no Object.
	Resource   Resource
	PluginName string
	Config     json.RawMessage
	// Pending names the fields whose values are not known yet. Each holds a string with a
	// {{placeholder}}, and the controller ignores problems with these values.
	Pending  []string
	Problems []Problem

	undecoded []string // the fields that DecodeConfig has refused
}

// Problem reports what is wrong with a field, such as "must be a URL".
func (v *Validation) Problem(field, format string, args ...any) {
	// The zero value of a field that could not be decoded would give a second, false problem.
	if !within(field, v.undecoded) {
		v.add(Problem{Field: field, Message: fmt.Sprintf(format, args...)})
	}
}

// IsPending says whether the field, or one that holds it, is pending.
func (v *Validation) IsPending(field string) bool { return within(field, v.Pending) }

// RefuseUnknownKeys reports each key at the top of the config that is not a known one.
// [Validation.DecodeConfig] does so at any depth.
func (v *Validation) RefuseUnknownKeys(known ...string) {
	var object map[string]json.RawMessage
	if len(v.Config) > 0 && json.Unmarshal(v.Config, &object) != nil {
		v.Problem("", "must be an object")
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(known, key) {
			v.unknownKey("", key, known)
		}
	}
}

// DecodeConfig reads the config over the defaults in into, a pointer. It reports unknown keys and
// values of the wrong type, at any depth, and reads the rest.
func (v *Validation) DecodeConfig(into any) {
	if len(v.Config) == 0 {
		return
	}
	if err := json.Unmarshal(v.sift("", v.Config, reflect.TypeOf(into)), into); err != nil {
		v.Problem("", "%v", err)
	}
}

func (v *Validation) add(p Problem) {
	if len(v.Problems) < maxProblems {
		v.Problems = append(v.Problems, p)
	}
}

func (v *Validation) unknownKey(parent, key string, known []string) {
	message := "no such option"
	if meant := nearest(key, known); meant != "" {
		message += " (did you mean " + meant + "?)"
	}
	v.add(Problem{Field: member(parent, key), Message: message, UnknownKey: true})
}

func member(parent, key string) string {
	if parent == "" {
		return key
	}
	return parent + "." + key
}

func within(field string, parents []string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool {
		rest, found := strings.CutPrefix(field, parent)
		return found && (parent == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// sift reports what in value does not fit the type, and returns value without those parts.
func (v *Validation) sift(field string, value json.RawMessage, t reflect.Type) json.RawMessage {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	target := reflect.New(t).Interface()
	_, decodesJSON := target.(json.Unmarshaler)
	_, decodesText := target.(encoding.TextUnmarshaler)
	var object map[string]json.RawMessage
	var list []json.RawMessage

	switch kind := t.Kind(); {
	case decodesJSON || decodesText:
	case kind == reflect.Struct && json.Unmarshal(value, &object) == nil:
		v.siftStruct(field, object, t)
		return encode(object)
	case kind == reflect.Map && json.Unmarshal(value, &object) == nil:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			object[key] = v.sift(member(field, key), object[key], t.Elem())
		}
		return encode(object)
	case (kind == reflect.Slice || kind == reflect.Array) && json.Unmarshal(value, &list) == nil:
		for i := range list {
			list[i] = v.sift(fmt.Sprintf("%s[%d]", field, i), list[i], t.Elem())
		}
		return encode(list)
	}

	err := json.Unmarshal(value, target)
	if err == nil {
		return value
	}
	v.Problem(field, "%s", mismatch(err))
	v.undecoded = append(v.undecoded, field)
	return json.RawMessage("null")
}

// siftStruct matches keys as encoding/json does: exactly, or else in any case.
func (v *Validation) siftStruct(field string, object map[string]json.RawMessage, t reflect.Type) {
	names, types := jsonFields(t, nil)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		i := slices.Index(names, key)
		if i < 0 {
			i = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
		}
		if i < 0 {
			v.unknownKey(field, key, names)
		} else {
			object[key] = v.sift(member(field, key), object[key], types[i])
		}
	}
}

// jsonFields lists a struct's own fields, then those of the structs that it embeds.
func jsonFields(t reflect.Type, outer []reflect.Type) (names []string, types []reflect.Type) {
	var embedded []reflect.Type
	for i := range t.NumField() {
		f := t.Field(i)
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case f.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			embedded = append(embedded, inner)
		case f.IsExported() && f.Tag.Get("json") != "-":
			if name == "" {
				name = strings.ToLower(f.Name[:1]) + f.Name[1:]
				if f.Name == strings.ToUpper(f.Name) {
					name = strings.ToLower(f.Name)
				}
			}
			if slices.Contains(strings.Split(options, ","), "string") {
				inner = reflect.TypeFor[string]()
			}
			names, types = append(names, name), append(types, inner)
		}
	}
	outer = append(outer, t)
	for _, inner := range embedded {
		if !slices.Contains(outer, inner) {
			moreNames, moreTypes := jsonFields(inner, outer)
			names, types = append(names, moreNames...), append(types, moreTypes...)
		}
	}
	return names, types
}

// encode writes JSON that was just read, and so cannot fail.
func encode(value any) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

func mismatch(err error) string {
	var wrong *json.UnmarshalTypeError
	if !errors.As(err, &wrong) {
		return err.Error()
	}
	switch zero := reflect.Zero(wrong.Type); {
	case zero.Kind() == reflect.Bool:
		return "must be true or false"
	case zero.CanInt() || zero.CanUint():
		return fmt.Sprintf("must be a whole number that fits %s", zero.Kind())
	case zero.CanFloat():
		return "must be a number"
	case zero.Kind() == reflect.Slice || zero.Kind() == reflect.Array:
		return "must be a list"
	case zero.Kind() == reflect.Struct || zero.Kind() == reflect.Map:
		return "must be an object"
	}
	return "must be text"
}
