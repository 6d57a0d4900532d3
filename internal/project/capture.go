package project

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// Capture is how a source records a table's changes. Empty means that it does not.
type Capture string

// The ways to capture.
const (
	ByLog     Capture = "log"
	ByTrigger Capture = "trigger"
)

func (Capture) choices() []string { return []string{string(ByLog), string(ByTrigger)} }

// plainName is short enough for every database, and needs no quotes in any.
var plainName = regexp.MustCompile(`^[a-z0-9_]{1,16}$`)

// CaptureAt starts the name of all that the project installs at a source. It has
// at most 42 lower-case letters, digits and underscores.
func (p *Project) CaptureAt(source string) string {
	owner := cmp.Or(p.CaptureName, p.captureOwner(p.MartName()))
	if source = strings.ToLower(source); !plainName.MatchString(source) {
		source = short(source)
	}
	return "tidemark_" + owner + "_" + source
}

// captureOwner tells one mart's capture from another's.
func (p *Project) captureOwner(mart string) string {
	if dir, err := filepath.EvalSymlinks(p.Dir); err == nil && strings.HasPrefix(mart, p.Dir) {
		mart = dir + mart[len(p.Dir):]
	}
	return short(mart)
}

func short(text string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text))) }

func (c *checker) captures() {
	if c.CaptureName != "" && !plainName.MatchString(c.CaptureName) {
		c.reportf(at("capture_name"), "use up to 16 lower-case letters, digits and underscores")
	}
	for _, t := range c.Tables {
		switch here := at("tables", t.Name, "capture"); {
		case t.Capture == "":
		case t.From == "":
			c.reportf(here, "only a database's table can be captured; remove this, or capture the tables with `from` and put the query in an entity")
		case t.Mode == Static || t.Refresh == Full || t.Batches:
			c.reportf(here, "a table that is loaded once, or always read whole, has no use for capture; remove this")
		default:
			t.CaptureName = c.CaptureAt(t.Source)
		}
	}
}
