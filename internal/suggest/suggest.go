// Package suggest helps a user who mistyped a name.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxListed is the most choices that a hint spells out.
const maxListed = 20

// Hint ends a message about an unknown name: with the nearest choice if one is
// near, else with the choices.
func Hint(name string, choices []string) string {
	nearest, best := "", len(name)/3+2
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(choice)); d < best {
			nearest, best = choice, d
		}
	}
	switch {
	case nearest != "":
		return fmt.Sprintf("did you mean %q?", nearest)
	case len(choices) == 0:
		return "there are none"
	case len(choices) > maxListed:
		return "choose from " + strings.Join(choices[:maxListed], ", ") + " and others"
	}
	return "choose from " + strings.Join(choices, ", ")
}
