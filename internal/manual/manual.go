// Package manual writes the parts of the manual that follow from the code:
// the command reference, the man pages and the project file's JSON Schema.
package manual

import (
	"os"
	"path/filepath"
)

// Generated returns what the generated files of the manual in a folder should hold, by name.
func Generated(docs string) (map[string][]byte, error) {
	reference, err := os.ReadFile(filepath.Join(docs, projectPage))
	if err != nil {
		return nil, err
	}
	schema, err := projectSchema(string(reference))
	return map[string][]byte{"commands.md": commandsPage(), "tidemark.schema.json": schema}, err
}
