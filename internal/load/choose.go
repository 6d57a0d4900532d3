package load

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"tidemark/internal/mart"
	"tidemark/internal/plan/entity"
	"tidemark/internal/project"
)

// The ways to refresh an entity.
const (
	methodUnchanged   = "unchanged"
	methodIncremental = "incremental"
	methodFull        = "full"
)

var unchanged = mart.Method{Name: methodUnchanged, Reason: "Nothing that it reads has changed."}

// Following a change handles each changed row several times, so past this share
// of the inputs a recomputation is cheaper. Below smallRows either takes no time.
const (
	largeShare = 0.35
	smallRows  = 2000
)

func entityDefinition(e *project.Entity) string {
	encoded, _ := json.Marshal([]any{e.SQL, e.Key, e.LoadedAt, e.History != nil}) // plain data cannot fail
	if e.History != nil {
		encoded = fmt.Append(encoded, e.History.Track, e.History.Time)
	}
	return digest(string(encoded))
}

// outdated says why the entity must be recomputed whatever its inputs' rows did, or returns "".
func (c *computation) outdated() string {
	switch {
	case !c.state.Loaded():
		return "it has not been built yet"
	case c.state.Definition != entityDefinition(c.job.Entity):
		return "its definition has changed"
	case c.state.Partial || c.state.Recheck:
		return "only a subset of it was refreshed last"
	case c.job.full:
		return "--full asks for it"
	}
	for _, input := range c.job.Inputs {
		if !c.follows(c.state.Inputs[input], input) {
			return input + " was made anew, or its journal no longer goes back far enough"
		}
	}
	return ""
}

// behind returns the inputs that have changes which the entity has not taken.
func (c *computation) behind() (inputs []string) {
	for _, input := range c.job.Inputs {
		if c.state.Inputs[input] != c.next[input].Version {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// choose plans the entity unless it has nothing to do, and sets the job's method.
func (c *computation) choose(ctx context.Context) (changes map[string]entity.Change, err error) {
	cause, behind := c.outdated(), c.behind()
	idle := cause == "" && len(behind) == 0 && c.job.Query.Volatile == ""
	if idle && !c.foreseen {
		c.job.method = unchanged
		return nil, nil
	}
	if err := c.makePlan(ctx, cause == "" && c.job.Query.Volatile == ""); err != nil {
		return nil, err
	}
	if cause == "" {
		cause = c.unfollowable()
	}
	changes = map[string]entity.Change{}
	for i := 0; cause == "" && i < len(behind); i++ {
		if changes[behind[i]], err = c.unseen(ctx, behind[i], c.state.Inputs[behind[i]]); err != nil {
			return nil, err
		}
	}
	size, large := c.size(behind, changes)
	if cause == "" && large {
		cause = size + ", too many for following them to pay"
	}
	if cause != "" {
		c.job.method = mart.Method{Name: methodFull, Reason: "Recomputed in full, passing on only the difference, because " + cause + "."}
		if c.plan.Declined != "" && !strings.Contains(cause, c.plan.Declined) {
			c.job.method.Reason += " It cannot follow changes, as " + c.plan.Declined + "."
		}
		return nil, nil
	}
	if idle {
		size = "no change is waiting"
	}
	c.job.method = mart.Method{Name: methodIncremental, Reason: "Follows changes: " + c.plan.Summary() + ". Now " + size + "."}
	return changes, nil
}

// unfollowable says why a change cannot be followed, or returns "".
func (c *computation) unfollowable() string {
	switch {
	case c.job.Entity.Refresh == project.Full:
		return "`refresh: full` asks for it"
	case c.plan.Declined != "":
		return c.plan.Declined
	case len(c.job.failures) > 0:
		return fmt.Sprintf("following the change failed (%v)", c.job.failures[0])
	case c.plan.Whole():
		return "one group or window spans all its rows"
	case c.plan.Digest() != c.state.Plan:
		return "it was built by another plan"
	}
	return ""
}

// size describes the changes, and reports whether they are too large to follow.
func (c *computation) size(inputs []string, changes map[string]entity.Change) (text string, large bool) {
	var parts []string
	share := 0.0
	for _, input := range inputs {
		changed, rows := changes[input].Rows, c.next[input].Rows
		parts = append(parts, fmt.Sprintf("%s has %d rows added or removed, and holds %d", input, changed, rows))
		share += float64(changed) / float64(2*rows+1) // an update is a removal and an addition
	}
	var work int64
	for _, input := range c.job.Inputs {
		work = max(work, c.next[input].Rows, changes[input].Rows)
	}
	return strings.Join(parts, "; "), share > largeShare && work >= smallRows
}
