package main

import (
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/builtin"
)

var typeNames = map[reflect.Kind]string{
	reflect.Invalid: "nil", reflect.Bool: "bool", reflect.Int: "int", reflect.Float64: "float",
	reflect.String: "string", reflect.Slice: "list", reflect.Map: "map",
}

// environment has the result, and the functions that docs/conditions.md adds to expr-lang's own.
func environment(result any) map[string]any {
	return map[string]any{
		"result":  result,
		"asInt":   func(x any) int { return builtin.Int(x).(int) },
		"asFloat": func(x any) float64 { return builtin.Float(x).(float64) },
		"isNaN":   math.IsNaN,
		"isInf":   func(x float64) bool { return math.IsInf(x, 0) },
		"isNil":   func(x any) bool { return x == nil },
		"default": func(x, fallback any) any {
			if x == nil {
				return fallback
			}
			return x
		},
	}
}

func evaluate(r request) (string, error) {
	result := r.Data
	if r.Numbers {
		numbers := []float64{}
		for _, text := range r.Data.([]any) {
			number, err := strconv.ParseFloat(text.(string), 64)
			if err != nil {
				return "", err
			}
			numbers = append(numbers, number)
		}
		result = numbers
	}

	env := environment(result)
	program, err := expr.Compile(r.Condition, expr.Env(env), expr.Optimize(!r.Unoptimized))
	if err != nil {
		return "", fmt.Errorf("compile: %w", err)
	}
	value, err := expr.Run(program, env)
	return fmt.Sprintf("%s %v", typeNames[reflect.ValueOf(value).Kind()], value), err
}
