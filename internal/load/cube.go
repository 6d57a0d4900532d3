package load

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/bind"
	"tidemark/internal/plan/cube"
	"tidemark/internal/plan/graph"
	"tidemark/internal/project"
)

// cubeRun is one cube's refresh: that of an entity for each of its stores, and one for its table.
type cubeRun struct {
	*attempt
	job     *job
	load    *mart.Load
	methods []mart.Method
}

func cubeDefinition(c *project.Cube) string {
	unnamed := *c
	unnamed.Name = ""
	encoded, _ := json.Marshal(unnamed) // plain data cannot fail
	return digest(string(encoded))
}

// storedCube is a cube's part of its state.
type storedCube struct {
	cube.Layout
	Definition string `json:"definition"`
	// Inputs are the versions that its stores have taken in.
	Inputs map[string]mart.Version `json:"inputs"`
}

func storedCubeOf(state mart.State) (stored storedCube) {
	_ = json.Unmarshal(state.Cube, &stored) // a cube that was never built has none
	return stored
}

func (s storedCube) saveIn(state *mart.State) {
	state.Cube, _ = json.Marshal(s) // plain data cannot fail
}

// storeKind is the kind of a cube's stored aggregate.
const storeKind = "store"

// cubeCause says why a cube needs a refresh, apart from changes that wait further up, or returns "".
func cubeCause(j *job, states map[string]mart.State) string {
	stored := storedCubeOf(states[j.Name])
	switch behind := slices.DeleteFunc(slices.Clone(j.Inputs), func(input string) bool { return stored.Inputs[input] == states[input].Version }); {
	case !states[j.Name].Loaded():
		return "it has not been built yet"
	case stored.Definition != cubeDefinition(j.Cube):
		return "its definition has changed"
	case j.full:
		return "--full asks for it"
	case len(behind) > 0:
		return "changed: " + strings.Join(behind, ", ")
	}
	return ""
}

func (a *attempt) refreshCube(ctx context.Context, j *job, state *mart.State, load *mart.Load) error {
	if cubeCause(j, a.next) == "" {
		j.method = unchanged
		for _, store := range storedCubeOf(*state).Stores { // they are not away
			kept := a.next[store.Name]
			kept.RefreshedAt = a.record.StartedAt
			a.next[store.Name], a.touched[store.Name] = kept, true
		}
		return nil
	}
	compiled, err := cube.Compile(ctx, a.batch, j.Cube, a.next)
	if err != nil {
		return err
	}
	c, earlier := &cubeRun{attempt: a, job: j, load: load}, storedCubeOf(*state)
	if err := c.refreshStores(ctx, compiled, compiled.Stores); err != nil {
		return err
	}
	if err := compiled.CheckJoins(ctx, a.next[j.Cube.From].Rows); err != nil {
		return err
	}
	var choice *cube.Layout
	if earlier.Definition == cubeDefinition(j.Cube) && earlier.Stores[0].Name == compiled.Stores[0].Name && !j.full {
		choice = &earlier.Layout
	}
	declared := len(compiled.Stores)
	if err := compiled.ChooseStores(ctx, a.next[compiled.Stores[0].Name].Rows, choice); err != nil {
		return err
	}
	if err := c.refreshStores(ctx, compiled, compiled.Stores[declared:]); err != nil {
		return err
	}
	if err := c.refreshAs(ctx, compiled.TableSQL(a.batch), compiled.LevelNames(), state, load); err != nil {
		return err
	}
	for _, old := range earlier.Stores {
		if !slices.ContainsFunc(compiled.Stores, func(s cube.Store) bool { return s.Name == old.Name }) {
			if err := a.drop(ctx, old.Name); err != nil {
				return err
			}
		}
	}
	j.method = c.method()
	storedCube{Layout: compiled.Layout, Definition: cubeDefinition(j.Cube), Inputs: a.versionsOf(j.Inputs)}.saveIn(state)
	return nil
}

func (c *cubeRun) refreshStores(ctx context.Context, compiled *cube.Compiled, stores []cube.Store) error {
	for _, store := range stores {
		state, load := c.next[store.Name], mart.Load{}
		state.Name, state.Kind, state.RefreshedAt = store.Name, storeKind, c.record.StartedAt
		if err := c.refreshAs(ctx, compiled.StoreSQL(c.batch, store), store.Key(), &state, &load); err != nil {
			return err
		}
		c.next[store.Name], c.touched[store.Name] = state, true
		for _, s := range load.Steps {
			s.Label = path.Base(store.Name) + ": " + s.Label
			c.load.Steps, c.load.Seconds = append(c.load.Steps, s), c.load.Seconds+s.Seconds
		}
		if len(c.methods) == 1 {
			c.load.RowsRead = load.RowsRead
		}
	}
	return nil
}

// refreshAs refreshes one of the cube's tables as an entity with this SQL.
func (c *cubeRun) refreshAs(ctx context.Context, sql string, key []string, state *mart.State, load *mart.Load) error {
	queries, err := bind.Parse(ctx, c.batch, sql)
	if err != nil {
		return err
	}
	node := &graph.Node{Name: state.Name, Kind: graph.Cube, Entity: &project.Entity{SQL: sql, Key: key}, Query: queries[0]}
	if node.Query.Err != nil {
		return fmt.Errorf("a level is no SQL expression: %w", node.Query.Err)
	}
	if node.Query.Volatile != "" {
		return fmt.Errorf("it uses %s, whose result may change while its facts do not; compute that in an entity", node.Query.Volatile)
	}
	for _, written := range node.Query.Tables {
		name, hidden := strings.CutPrefix(written, mart.Reserved+".")
		if !hidden && !slices.Contains(c.job.Inputs, name) {
			return fmt.Errorf("a level reads %s; make that a dimension, with `from` and `join`", name)
		}
		node.Inputs = append(node.Inputs, name)
	}
	part, read := &job{Node: node, failures: c.job.failures, full: c.job.full}, load.RowsRead
	err = c.refreshEntity(ctx, part, state, load)
	c.job.failures, c.methods = part.failures, append(c.methods, part.method)
	if state.Name == c.job.Name {
		load.RowsRead = read
	}
	return err
}

// method is that of the cells, or of the first table that had work to do, with the statements of all.
func (c *cubeRun) method() mart.Method {
	method := unchanged
	for _, m := range c.methods {
		if method.Name == methodUnchanged {
			method.Name, method.Reason = m.Name, m.Reason
		}
		method.Statements = append(method.Statements, m.Statements...)
	}
	return method
}

func (r *run) previewCube(j *job, o *Outlook, pending map[string]bool) {
	waiting := slices.DeleteFunc(slices.Clone(j.Inputs), func(input string) bool { return !pending[input] })
	if o.Cause = cubeCause(j, r.states); o.Cause == "" && len(waiting) > 0 {
		o.Cause = "changed: " + strings.Join(waiting, ", ")
	}
	switch o.Pending = o.Cause != ""; {
	case o.Pending && !strings.HasPrefix(o.Cause, "changed: "):
		j.method = mart.Method{Name: methodFull, Reason: "Recomputed in full, because " + o.Cause + "."}
	case o.Pending || r.depth == Plans:
		stored := storedCubeOf(r.states[j.Name])
		j.method = mart.Method{Name: methodIncremental, Reason: "Its stored aggregates, defined below, follow changes as entities do."}
		for _, store := range stored.Stores {
			j.method.Statements = append(j.method.Statements, "-- gives "+r.Mart.Name(mart.Table{Object: store.Name})+"\n"+stored.StoreSQL(r.Mart, store))
		}
	default:
		j.method = unchanged
	}
}

// BuiltCube returns a cube as the mart holds it.
func BuiltCube(ctx context.Context, m mart.Mart, name string) (cube.Built, error) {
	read := m.States
	if partial, ok := m.(mart.PartialStates); ok {
		read = func(ctx context.Context) (map[string]mart.State, error) { return partial.StatesNear(ctx, name) }
	}
	states, err := read(ctx)
	if err != nil {
		return cube.Built{}, err
	}
	for stored, state := range states {
		if !strings.EqualFold(stored, name) || state.Cube == nil {
			continue
		}
		built := cube.Built{Layout: storedCubeOf(state).Layout, Reader: m, Columns: state.Columns, Rows: map[string]int64{}}
		for _, store := range built.Stores {
			built.Rows[store.Name] = states[store.Name].Rows
		}
		return built, nil
	}
	return cube.Built{}, fmt.Errorf("the cube %s has not been built yet; run `tidemark refresh %[1]s`", name)
}

// InputsSeen returns the versions of its inputs, or of its gates, that an object last took in.
func InputsSeen(state mart.State) map[string]mart.Version {
	switch graph.Kind(state.Kind) {
	case graph.Table:
		return state.Gates
	case graph.Cube:
		return storedCubeOf(state).Inputs
	}
	return state.Inputs
}
