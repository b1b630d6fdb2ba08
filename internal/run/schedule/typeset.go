package schedule

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// typeSet is the closed set of types that implement T, each with its name in JSON.
type typeSet[T any] struct {
	types map[string]reflect.Type
	names map[reflect.Type]string
}

func newTypeSet[T any](byName map[string]T) typeSet[T] {
	set := typeSet[T]{map[string]reflect.Type{}, map[reflect.Type]string{}}
	for name, value := range byName {
		set.types[name], set.names[reflect.TypeOf(value)] = reflect.TypeOf(value), name
	}
	return set
}

func (set typeSet[T]) nameOf(value T) string { return set.names[reflect.TypeOf(value)] }

func (set typeSet[T]) decode(name string, data []byte) (value T, known bool, err error) {
	typ, known := set.types[name]
	if !known {
		return value, false, fmt.Errorf("no type is called %q", name)
	}
	decoded := reflect.New(typ)
	err = json.Unmarshal(data, decoded.Interface())
	return decoded.Elem().Interface().(T), true, err
}

// marshalBoth writes the fields of two structs as one JSON object.
func marshalBoth(header, body any) ([]byte, error) {
	object, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	fields, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	if string(fields) == "{}" {
		return object, nil
	}
	object[len(object)-1] = ','
	return append(object, fields[1:]...), nil
}
