package engine

import (
	"context"
	"strings"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/cube"
	"tidemark/internal/project"
	"tidemark/internal/suggest"
)

// Question is a cube query.
type Question = cube.Question

// How answers mark the unknown member and totals.
const (
	UnknownMember = cube.Unknown
	TotalColumn   = cube.TotalColumn
)

// CubeRows is Rows that is first told how many of the leading columns are levels.
type CubeRows interface {
	Rows
	Levels(count int)
}

func (e *Engine) withCube(ctx context.Context, name string, work func(cube.Built) error) error {
	var names []string
	for _, c := range e.project.Cubes {
		if names = append(names, c.Name); strings.EqualFold(c.Name, name) {
			return e.withMart(ctx, reading, func(m mart.Mart) error {
				built, err := load.BuiltCube(ctx, m, c.Name)
				if err != nil {
					return err
				}
				return work(built)
			})
		}
	}
	return project.Problemf("the project has no cube %q; %s", name, suggest.Hint(name, names))
}

// Cube answers a question from the cube as its last refresh left it.
func (e *Engine) Cube(ctx context.Context, name string, q Question, nestedAsJSON bool, to CubeRows) error {
	return e.withCube(ctx, name, func(built cube.Built) error {
		answer, err := built.Answer(ctx, q)
		if err != nil {
			return err
		}
		to.Levels(answer.Levels)
		return streamRows(ctx, built.Reader, "("+answer.SQL+")", answer.Columns, nestedAsJSON, to)
	})
}

// CubeExplanation says what a cube stores, and how a question is answered.
type CubeExplanation struct {
	Stores    []string `json:"stores"`
	Reads     []string `json:"reads"`
	Statement string   `json:"statement"`
}

// ExplainCube plans a question, and does not run it.
func (e *Engine) ExplainCube(ctx context.Context, name string, q Question) (x CubeExplanation, err error) {
	err = e.withCube(ctx, name, func(built cube.Built) error {
		for _, store := range built.Stores {
			x.Stores = append(x.Stores, built.Describe(store))
		}
		answer, err := built.Answer(ctx, q)
		x.Reads, x.Statement = answer.Sources, answer.SQL
		return err
	})
	return x, err
}
