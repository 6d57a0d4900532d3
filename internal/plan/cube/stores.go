package cube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/sqltext"
)

// A store of more than smallStore rows gets a coarser one, if that is shrinkage times smaller.
const (
	smallStore = 50_000
	shrinkage  = 8
)

// StoreName names a cube's store, alike in whatever letter case the project spells the cube.
func StoreName(cube, label string) string { return strings.ToLower(cube) + "/" + label }

// addStores adds the cells, the values of each distinct count, and the aggregates that the project lists.
func (c *Compiled) addStores(cube *project.Cube) error {
	c.Stores = []Store{{Name: StoreName(c.name, "cells"), Levels: c.LevelNames()}}
	for _, a := range c.Accumulators {
		if a.Op == opDistinct {
			c.Stores = append(c.Stores, Store{Name: StoreName(c.name, a.Column[1:]), Levels: c.LevelNames(), Values: a.Column})
		}
	}
	finest := slices.Clone(c.Stores)
	for _, names := range cube.Aggregates {
		levels, err := c.findLevels(names)
		if err != nil {
			return fmt.Errorf("aggregates: %w", err)
		}
		for _, from := range finest {
			c.addStore(from, levels, false)
		}
	}
	return nil
}

func (c *Compiled) addStore(from Store, levels []string, chosen bool) Store {
	s := Store{Name: StoreName(c.name, fmt.Sprint("aggregate", len(c.Stores))), Levels: levels, Values: from.Values, From: from.Name, Chosen: chosen}
	c.Stores = append(c.Stores, s)
	return s
}

// ChooseStores adds coarser stores where the cells are many, by leaving out the
// levels with the most members. It keeps the earlier choice until the cells have doubled or halved.
func (c *Compiled) ChooseStores(ctx context.Context, cells int64, earlier *Layout) error {
	if earlier != nil && cells <= 2*earlier.SizedAt && 2*cells >= earlier.SizedAt {
		c.Stores, c.SizedAt = earlier.Stores, earlier.SizedAt
		return nil
	}
	from, rows := c.Stores[0], cells
	if c.SizedAt = cells; rows <= smallStore {
		return nil
	}
	table := c.reader.Name(mart.Table{Object: from.Name})
	estimate := func(sets [][]string) ([]int64, error) {
		aggregates := make([]string, len(sets))
		for i, levels := range sets {
			aggregates[i] = "approx_count_distinct(hash(" + strings.Join(append(sqltext.Qualified("", levels), "0"), ", ") + "))"
		}
		return mart.Counts(ctx, c.reader, table, aggregates...)
	}
	members, err := estimate(slices.Collect(slices.Chunk(from.Levels, 1)))
	if err != nil {
		return err
	}
	levels := slices.SortedStableFunc(slices.Values(from.Levels), func(a, b string) int {
		return cmp.Compare(members[slices.Index(from.Levels, b)], members[slices.Index(from.Levels, a)])
	})
	candidates := make([][]string, len(levels))
	for i := range candidates {
		candidates[i] = levels[i+1:]
	}
	sizes, err := estimate(candidates)
	for i := 0; err == nil && i < len(candidates) && rows > smallStore; i++ {
		if sizes[i]*shrinkage <= rows {
			from, rows = c.addStore(from, candidates[i], true), sizes[i]
		}
	}
	return err
}
