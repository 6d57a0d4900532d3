package engine

import (
	"context"
	"strings"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/cube"
	"tidemark/internal/plan/tree"
	"tidemark/internal/project"
	"tidemark/internal/suggest"
)

// Question is a cube query.
type Question = cube.Question

// CubeRequest is a question to a cube.
type CubeRequest struct {
	Name string `json:"name"`
	Question
	// NestedAsJSON is as in QueryRequest.
	NestedAsJSON bool `json:"nested_as_json,omitempty"`
}

// How answers mark the unknown member and totals.
const (
	UnknownMember = cube.Unknown
	TotalColumn   = cube.TotalColumn
)

func (e *Engine) withCube(ctx context.Context, name string, work func(mart.Mart, cube.Built) error) error {
	var names []string
	for _, c := range e.project.Cubes {
		if names = append(names, c.Name); strings.EqualFold(c.Name, name) {
			return e.withMart(ctx, reading, func(m mart.Mart) error {
				built, err := load.BuiltCube(ctx, m, c.Name)
				if err != nil {
					return err
				}
				return work(m, built)
			})
		}
	}
	return project.Problemf("the project has no cube %q; %s", name, suggest.Hint(name, names))
}

// Cube answers a question from the cube as its last refresh left it.
func (e *Engine) Cube(ctx context.Context, r CubeRequest, to Rows) error {
	return e.withCube(ctx, r.Name, func(m mart.Mart, built cube.Built) error {
		answer, err := built.Answer(ctx, r.Question)
		if err != nil {
			return err
		}
		to.Levels(answer.Levels)
		return streamRows(ctx, m, "("+answer.SQL+")", answer.Columns, r.NestedAsJSON, to)
	})
}

// CubeExplanation says what a cube stores, and how a question is answered.
type CubeExplanation struct {
	Dimensions []cube.Dimension `json:"dimensions"`
	Measures   []string         `json:"measures"`
	Stores     []string         `json:"stores"`
	Reads      []string         `json:"reads"`
	Statement  string           `json:"statement"`
}

// ExplainCube plans a question, and does not run it.
func (e *Engine) ExplainCube(ctx context.Context, r CubeRequest) (x CubeExplanation, err error) {
	err = e.withCube(ctx, r.Name, func(_ mart.Mart, built cube.Built) error {
		x.Dimensions, x.Measures = built.Dimensions, tree.Map(built.Measures, func(m cube.Measure) string { return m.Name })
		for _, store := range built.Stores {
			x.Stores = append(x.Stores, built.Describe(store))
		}
		answer, err := built.Answer(ctx, r.Question)
		x.Reads, x.Statement = answer.Sources, answer.SQL
		return err
	})
	return x, err
}
