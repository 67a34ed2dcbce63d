// Command oracle evaluates conditions with expr-lang, and templates with text/template and Sprig,
// for test/e2e/test_languages.py to hold Sluice against.
//
// Each line of its input is a JSON object with "data", and either "condition" or "template" and
// "option". With "numbers", the data is a list of floats written as strings, so that NaN can be one.
// With "unoptimized", expr-lang's optimizer is off. Each line of its output has "value" or "error".
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"unicode/utf8"
)

type request struct {
	Condition, Template, Option string
	Data                        any
	Numbers, Unoptimized        bool
}

// repaired replaces each byte that is not UTF-8, as Sluice does before text goes into an object.
func repaired(text string) string {
	bytes := []byte(text)
	for i := 0; i < len(bytes); {
		r, size := utf8.DecodeRune(bytes[i:])
		if r == utf8.RuneError && size == 1 {
			bytes[i] = '?'
		}
		i += size
	}
	return string(bytes)
}

func answer(r request) map[string]string {
	run := render
	if r.Condition != "" {
		run = evaluate
	}
	value, err := run(r)
	if err != nil {
		return map[string]string{"error": err.Error()}
	}
	return map[string]string{"value": repaired(value)}
}

func main() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r request
		err := in.Decode(&r)
		if errors.Is(err, io.EOF) {
			return
		}
		if err == nil {
			err = out.Encode(answer(r))
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
