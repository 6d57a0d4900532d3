package engine

import (
	"context"

	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/plan/graph"
	"tidemark/internal/schema"
)

// Explanation says how an object would be refreshed now, and how it last was.
type Explanation struct {
	Name string     `json:"name"`
	Kind graph.Kind `json:"kind"`
	mart.Method
	Error   string         `json:"error,omitempty"` // why no method can be chosen
	Columns schema.Columns `json:"columns"`
	Key     []string       `json:"key"`
	Inputs  []string       `json:"inputs"`
	// Last is the method of the last refresh that had any work to do.
	Last mart.Method `json:"last,omitzero"`
	// Answer is set for a cube that has been built.
	Answer *CubeExplanation `json:"answer,omitempty"`
}

// Explain asks an object's source for its plan, and reads no rows. The question applies to a cube.
func (e *Engine) Explain(ctx context.Context, r CubeRequest) (x Explanation, err error) {
	name, err := e.project.Resolve(r.Name)
	if err != nil {
		return x, err
	}
	err = e.withLoader(ctx, reading, func(l *load.Loader) error {
		node := l.Graph.Node(name)
		states, err := l.States(ctx)
		if err != nil {
			return err
		}
		outlooks, err := l.Preview(ctx, load.Request{Objects: []*graph.Node{node}}, load.Plans)
		if err != nil {
			return err
		}
		state, o := states[name], outlooks[0]
		x = Explanation{
			Name: name, Kind: node.Kind, Method: mart.Method{Name: o.Method, Reason: o.Reason, Statements: o.Statements},
			Error: o.Error, Columns: append(schema.Columns{}, state.Columns...), Key: append([]string{}, state.OwnKey()...), Inputs: append([]string{}, node.Inputs...), Last: state.Last,
		}
		return nil
	})
	if err == nil && x.Kind == graph.Cube && len(x.Columns) > 0 {
		x.Answer = &CubeExplanation{}
		*x.Answer, err = e.ExplainCube(ctx, r)
	}
	return x, err
}
