package manual

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"tidemark/internal/project"
)

const root = "../.."

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns the text of the repository's files that match the patterns, by path.
func read(t *testing.T, patterns ...string) map[string]string {
	texts := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		if len(paths) == 0 {
			t.Fatal("nothing matches", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			must(t, err)
			texts[path] = string(text)
		}
	}
	return texts
}

func pages(t *testing.T) map[string]string {
	return read(t, "*.md", "docs/*.md", "examples/*/README.md")
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := Generated(filepath.Join(root, "docs"))
	must(t, err)
	for name, want := range files {
		if got, _ := os.ReadFile(filepath.Join(root, "docs", name)); !bytes.Equal(got, want) {
			t.Errorf("docs/%s is out of date; run `make docs`", name)
		}
	}
}

func validator(t *testing.T) func(text string) error {
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(root, "docs", "tidemark.schema.json"))
	must(t, err)
	return func(text string) error {
		encoded, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			return err
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
		must(t, err)
		return schema.Validate(value)
	}
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```|tidemark.yaml <<'EOF'\n(.*?)EOF\n")

func TestExamplesFitTheSchema(t *testing.T) {
	validate := validator(t)
	for path, text := range read(t, "examples/*/tidemark.yaml", "internal/e2e/testdata/*/tidemark.yaml") {
		if err := validate(text); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	for path, text := range pages(t) {
		for _, block := range yamlBlock.FindAllStringSubmatch(text, -1) {
			if err := validate(block[1] + block[2]); err != nil {
				t.Errorf("%s: an example must start at the top level of a project file, and fit the schema that `make docs` writes:\n%s\n%v", path, block[0], err)
			}
		}
	}
}

func TestSchemaAgreesWithTheDecoder(t *testing.T) {
	t.Setenv("MODE", "append")
	const table = "tables: {t: {file: t.csv}}\n"
	validate := validator(t)
	for text, valid := range map[string]bool{
		"tables:": true,
		"tables: {t: {file: t.csv, key: id, header: 3, allow_empty: yes, indexes: [a, [b, c]], start_from: old.qvd}}":       true,
		"tables: {t: {file: t.csv, mode: '${MODE}', types: {a: 'decimal(9,2)'}, start_from: {file: o.xlsx, sheet: 2024}}}":  true,
		"entities: {a: {sql: x, key: id, history: true}, b: {sql: x, key: id, history: {track: v}}}":                        true,
		"criteria: {a: x > 1, b: [x > 1, {column: x, operator: in, value: [1, 2]}], c: {state: draft}}":                     true,
		table + "cubes: {c: {from: t, measures: {n: count(*)}, dimensions: {a: x, b: {from: t, join: {x: y}, levels: z}}}}": true,
		table + "groups: {a: t, b: {refresh: [t], every: 1h}}":                                                              true,

		"table: {}":                                           false,
		"tables: [t]":                                         false,
		"tables: {t: t.csv}":                                  false,
		"tables: {t: {file: t.csv, keys: [id]}}":              false,
		"tables: {t: {file: t.csv, mode: merge}}":             false,
		"tables: {t: {file: [a.csv, b.csv]}}":                 false,
		"tables: {t: {file: t.csv, allow_empty: maybe}}":      false,
		"entities: {e: {sql: x, key: id, history: always}}":   false,
		"criteria: {c: {column: x, operator: '=', value: 1}}": false,
		"sources: {db: {url: 'sqlite:x'}}":                    false,
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, project.FileName), []byte(text), 0o666))
		_, decoded := project.Load(dir)
		if validated := validate(text); (decoded == nil) != valid || (validated == nil) != valid {
			t.Errorf("%s\nthe decoder: %v\nthe schema: %v", text, decoded, validated)
		}
	}
}

var (
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	code        = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
)

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, "code"), -1) {
			file, anchor, _ := strings.Cut(match[2], "#")
			target := path
			if strings.Contains(file, "://") {
				continue
			} else if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			_, err := os.Stat(target)
			if err != nil || anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(all[target], -1), func(h []string) bool {
				return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: %s leads nowhere", path, match[2])
			}
		}
	}
}

func TestIndexListsEveryPage(t *testing.T) {
	docs := read(t, "docs/*.md")
	for path := range docs {
		if name := filepath.Base(path); name != "README.md" && !strings.Contains(docs[filepath.Join(root, "docs", "README.md")], "("+name+")") {
			t.Errorf("docs/README.md does not list %s", name)
		}
	}
}
