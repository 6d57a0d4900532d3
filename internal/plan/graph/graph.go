// Package graph orders a project's objects by what they read.
package graph

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/bind"
	"tidemark/internal/plan/tree"
	"tidemark/internal/project"
)

// Kind is what an object is.
type Kind string

// The kinds.
const (
	Table  Kind = "table"
	Entity Kind = "entity"
	Cube   Kind = "cube"
)

// Node is one object.
type Node struct {
	Name   string
	Kind   Kind
	Inputs []string // what it reads, or for a table its gates
	Table  *project.Table
	Cube   *project.Cube
	Entity *project.Entity
	Query  *bind.Query // the entity's
}

// Graph is a project's objects, each after its inputs.
type Graph struct {
	Nodes  []*Node
	byName map[string]*Node
}

// New builds the graph, or reports its unknown names and cycles. parser is any DuckDB.
func New(ctx context.Context, p *project.Project, parser mart.Reader) (*Graph, error) {
	var nodes []*Node
	for _, t := range p.Tables {
		nodes = append(nodes, &Node{Name: t.Name, Kind: Table, Inputs: t.Gates, Table: t})
	}
	for _, e := range p.Entities {
		nodes = append(nodes, &Node{Name: e.Name, Kind: Entity, Entity: e})
	}
	problems, err := findInputs(ctx, p, parser, nodes[len(p.Tables):])
	if err != nil {
		return nil, err
	}
	for _, c := range p.Cubes {
		node := &Node{Name: c.Name, Kind: Cube, Cube: c, Inputs: []string{c.From}}
		for _, d := range c.Dimensions {
			if d.From != "" && !slices.Contains(node.Inputs, d.From) {
				node.Inputs = append(node.Inputs, d.From)
			}
		}
		nodes = append(nodes, node)
	}
	g := &Graph{byName: make(map[string]*Node, len(nodes))}
	for _, node := range nodes {
		g.byName[node.Name] = node
	}
	if problems = append(problems, g.order(p, nodes)...); len(problems) > 0 {
		return nil, problems
	}
	return g, nil
}

func findInputs(ctx context.Context, p *project.Project, parser mart.Reader, nodes []*Node) (problems project.Problems, err error) {
	queries, err := bind.Parse(ctx, parser, tree.Map(nodes, func(n *Node) string { return n.Entity.SQL })...)
	if err != nil {
		return nil, err
	}
	for i, node := range nodes {
		if node.Query = queries[i]; node.Query.Err != nil {
			problems = append(problems, node.Problem(p, node.InSQL(node.Query.Err).Error()))
		}
		for _, written := range node.Query.Tables {
			if name, unknown := p.Resolve(written); unknown != nil {
				problems = append(problems, node.Problem(p, unknown.Error()))
			} else if !slices.Contains(node.Inputs, name) {
				node.Inputs = append(node.Inputs, name)
			}
		}
	}
	return problems, nil
}

func (g *Graph) order(p *project.Project, nodes []*Node) (problems project.Problems) {
	placed := map[string]bool{}
	var place func(node *Node, path []string)
	place = func(node *Node, path []string) {
		if start := slices.Index(path, node.Name); start >= 0 {
			cycle := strings.Join(append(path[start:], node.Name), " -> ")
			problems = append(problems, node.Problem(p, "these depend on each other in a cycle: "+cycle+"; remove one link"))
			return
		}
		if placed[node.Name] {
			return
		}
		for _, input := range node.Inputs {
			place(g.byName[input], append(slices.Clip(path), node.Name))
		}
		placed[node.Name] = true
		g.Nodes = append(g.Nodes, node)
	}
	for _, node := range nodes {
		place(node, nil)
	}
	return problems
}

// Problem places a message at the object's definition.
func (n *Node) Problem(p *project.Project, message string) project.Problem {
	return p.Problem(message, map[Kind]string{Table: "tables", Entity: "entities", Cube: "cubes"}[n.Kind], n.Name)
}

// InSQL words a mistake in an entity's SQL, of which its criteria are a part.
func (n *Node) InSQL(err error) error {
	if n.Entity.Criteria == nil {
		return err
	}
	return fmt.Errorf("in its SQL or its criteria: %w", err)
}

// Storage returns the options that tables and entities share.
func (n *Node) Storage() project.Storage {
	switch {
	case n.Table != nil:
		return n.Table.Storage
	case n.Entity != nil:
		return n.Entity.Storage
	}
	return project.Storage{Refresh: project.Incremental}
}

// Node returns an object by the project's spelling of its name.
func (g *Graph) Node(name string) *Node { return g.byName[name] }

// WithInputs returns the named objects and all that they read, in order.
func (g *Graph) WithInputs(names []string) []*Node {
	return g.WithInputsBut(names, func(string) bool { return false })
}

// WithInputsBut is WithInputs that takes some inputs as they stand, and so leaves out what only those read.
func (g *Graph) WithInputsBut(names []string, standing func(input string) bool) []*Node {
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		wanted[name] = true
	}
	var chosen []*Node
	for _, node := range slices.Backward(g.Nodes) {
		if wanted[node.Name] {
			chosen = append(chosen, node)
			for _, input := range node.Inputs {
				wanted[input] = wanted[input] || !standing(input)
			}
		}
	}
	slices.Reverse(chosen)
	return chosen
}

// Only returns just the named objects, in order.
func (g *Graph) Only(names []string) []*Node {
	return g.WithInputsBut(names, func(string) bool { return true })
}

// Readers returns the objects that have this one as an input.
func (g *Graph) Readers(name string) []*Node {
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(n *Node) bool { return !slices.Contains(n.Inputs, name) })
}
