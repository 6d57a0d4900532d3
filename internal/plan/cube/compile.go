package cube

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

// Compiled is a cube's definition resolved against its inputs.
type Compiled struct {
	Layout
	name   string
	fact   string // in SQL
	joins  []join
	reader mart.Reader
}

// Compile resolves a cube, given the state of each object that it reads.
func Compile(ctx context.Context, r mart.Reader, cube *project.Cube, inputs map[string]mart.State) (*Compiled, error) {
	fact := inputs[cube.From]
	c := &Compiled{name: cube.Name, reader: r}
	c.FactColumns = fact.Columns.Names()
	factList, joined := "*", ""
	for i, d := range cube.Dimensions {
		owner, alias := fact, "f"
		if d.From != "" {
			owner, alias = inputs[d.From], fmt.Sprint("d", i+1)
		}
		computed, err := c.addLevels(d, owner, alias)
		if err == nil && d.From != "" {
			err = c.addJoin(d, fact, owner, alias, computed)
		}
		if err != nil {
			return nil, fmt.Errorf("dimension %s: %w", d.Name, err)
		}
		if d.From == "" {
			factList += computed
		} else {
			last := c.joins[len(c.joins)-1]
			joined += " LEFT JOIN " + last.relation + " ON " + last.on
		}
	}
	c.fact = r.Name(mart.Table{Object: cube.From})
	c.Facts = fmt.Sprintf("(SELECT %s FROM %s) AS f%s", factList, c.fact, joined)
	if err := c.addMeasures(ctx, cube, fact); err != nil {
		return nil, err
	}
	return c, c.addStores(cube)
}

var (
	namedLevel = regexp.MustCompile(`(?is)^(.+)\s+as\s+("[^"]+"|[^\s()"]+)$`)
	datePart   = regexp.MustCompile(`(?i)^(` + strings.Join(project.DateParts, "|") + `)\((.+)\)$`)
)

// addLevels returns the select items, each after a comma, that compute levels from their owner's columns.
func (c *Compiled) addLevels(d *project.Dimension, owner mart.State, alias string) (computed string, err error) {
	dimension := Dimension{Name: d.Name}
	for _, text := range d.Levels {
		name := ""
		if parts := namedLevel.FindStringSubmatch(text); parts != nil && !owner.Columns.Has(text) {
			text, name = parts[1], strings.Trim(parts[2], `"`)
		}
		if d.Date != "" && slices.Contains(project.DateParts, strings.ToLower(text)) {
			text += "(" + d.Date + ")"
		}
		value, ownName := "("+text+"\n)", "" // the line end closes a comment
		if parts := datePart.FindStringSubmatch(text); owner.Columns.Has(text) {
			value, ownName = sqltext.Name(text), text
		} else if parts != nil && owner.Columns.Has(strings.Trim(parts[2], `" `)) {
			ownName = strings.ToLower(parts[1])
			value = ownName + "(" + sqltext.Name(strings.Trim(parts[2], `" `)) + ")"
		} else if name == "" {
			if parts != nil {
				text = parts[2]
			}
			return "", fmt.Errorf("a level is a column, a date part as in year(COLUMN), or `SQL as NAME`, and %w", noColumn(owner, text))
		}
		if name == "" {
			name = ownName
		}
		if err := c.claim(name); err != nil {
			return "", err
		}
		column := fmt.Sprint("#level", len(c.Levels)+1)
		computed += ", " + value + " AS " + sqltext.Name(column)
		c.Levels, dimension.Levels = append(c.Levels, Level{name, sqltext.Column(alias, column)}), append(dimension.Levels, name)
	}
	c.Dimensions = append(c.Dimensions, dimension)
	return computed, nil
}

func noColumn(owner mart.State, name string) error {
	return fmt.Errorf("%s has no column %q; %s", owner.Name, name, suggest.Hint(name, owner.Columns.Names()))
}

// claim makes sure that a level or measure can be a column of the cube.
func (c *Compiled) claim(name string) error {
	if strings.HasPrefix(name, "#") || strings.EqualFold(name, TotalColumn) {
		return fmt.Errorf("the name %q is reserved; choose another", name)
	}
	if slices.ContainsFunc(c.Levels, func(level Level) bool { return strings.EqualFold(level.Name, name) }) {
		return fmt.Errorf("the name %q is already that of a level; rename the level, as in `%[1]s as other_name`", name)
	}
	return nil
}
