package project

import (
	"fmt"

	"github.com/goccy/go-yaml/token"
)

// Limits on a project file. The parser recurses for each level and each key, needs
// time by the square of a mapping's keys, and copies a key for every value below it.
const (
	maxNesting  = 64
	maxKeys     = 25_000
	maxKeyBytes = 1024      // as in YAML's own rules
	maxValues   = 2_000_000 // that aliases unfold to
)

// pastLimit returns the first token that is past a limit, if any, and says which.
func pastLimit(tokens token.Tokens) (*token.Token, string) {
	type mapping struct{ column, keys int }
	var indented []mapping
	brackets, prefixes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceEntryType, token.MappingKeyType, token.AnchorType, token.TagType:
			prefixes++
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets, prefixes = max(brackets-1, 0), 0
		case token.MappingValueType:
			key := t.Prev
			if key != nil && len(key.Value) > maxKeyBytes {
				return t, fmt.Sprintf("a key is longer than the limit of %d bytes", maxKeyBytes)
			}
			if prefixes = 0; key == nil || brackets > 0 {
				break
			}
			for len(indented) > 0 && indented[len(indented)-1].column > key.Position.Column {
				indented = indented[:len(indented)-1]
			}
			if len(indented) == 0 || indented[len(indented)-1].column < key.Position.Column {
				indented = append(indented, mapping{column: key.Position.Column})
			}
			if indented[len(indented)-1].keys++; indented[len(indented)-1].keys > maxKeys {
				return t, fmt.Sprintf("a section has more keys than the limit of %d", maxKeys)
			}
		default:
			if t.Prev == nil || t.Prev.Type != token.AnchorType { // which this token names
				prefixes = 0
			}
		}
		if len(indented)+brackets+prefixes > maxNesting {
			return t, fmt.Sprintf("values are nested deeper than the limit of %d", maxNesting)
		}
	}
	return nil, ""
}
