package main

import (
	"regexp"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/gosimple/slug"
	"sigs.k8s.io/yaml"
)

var notInNames = regexp.MustCompile(`[^a-z0-9.]`)

func normalize(text string) string {
	name := notInNames.ReplaceAllLiteralString(strings.ToLower(text), "-")
	return strings.Trim(name[:min(len(name), 253)], ".-")
}

func slugify(args ...any) string {
	slug.MaxLength, slug.EnableSmartTruncate = 50, len(args) < 3 || args[1].(bool)
	if len(args) > 1 {
		slug.MaxLength = args[0].(int)
	}
	return slug.Make(normalize(args[len(args)-1].(string)))
}

func toYaml(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func fromYaml[T any](text string) (value T, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}

// base has Sprig's functions, and the five that docs/templates.md adds to them.
var base = template.New("").Funcs(sprig.TxtFuncMap()).Funcs(template.FuncMap{
	"normalize": normalize, "slugify": slugify, "toYaml": toYaml,
	"fromYaml": fromYaml[map[string]any], "fromYamlArray": fromYaml[[]any],
})

func render(r request) (string, error) {
	parsed, err := template.Must(base.Clone()).Option(r.Option).Parse(r.Template)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = parsed.Execute(&out, r.Data)
	return out.String(), err
}
