package engine

import (
	"context"
	"slices"

	"tidemark/internal/load"
	"tidemark/internal/plan/bind"
	"tidemark/internal/project"
)

// ListedCriteria is a criteria of the project.
type ListedCriteria struct {
	project.Criteria
	Version  string   `json:"version"`
	Attached []string `json:"attached"` // the objects that it limits
}

// ListCriteria keeps the order of the project file.
func (e *Engine) ListCriteria(context.Context, Nothing) ([]ListedCriteria, error) {
	list := []ListedCriteria{}
	for _, c := range e.project.Criteria {
		list = append(list, ListedCriteria{c.Shown(), c.Version(), e.project.UsersOf(c.Name)})
	}
	return list, nil
}

// SaveCriteriaRequest asks to write a criteria into the project file.
type SaveCriteriaRequest struct {
	project.Criteria
	// Version is that of the criteria to replace, so that nobody's change is lost. It is empty for a new one.
	Version string `json:"version,omitempty"`
}

// SaveCriteria creates a criteria, edits a draft, or changes a state.
func (e *Engine) SaveCriteria(ctx context.Context, r SaveCriteriaRequest) (Nothing, error) {
	if r.Version == "" {
		if err := project.CheckName(r.Name); err != nil {
			return Nothing{}, err
		}
	}
	if err := e.checkCriteria(ctx, &r.Criteria); err != nil {
		return Nothing{}, err
	}
	return Nothing{}, e.project.SaveCriteria(r.Criteria, r.Version)
}

// checkCriteria confines every condition from afar, but those that the project file already has.
func (e *Engine) checkCriteria(ctx context.Context, c *project.Criteria) error {
	if err := e.project.RestoreVariables(c); err != nil {
		return err
	}
	if err := c.Check(); err != nil || !e.confined {
		return err
	}
	for i, condition := range c.Conditions {
		known := slices.ContainsFunc(e.project.Criteria, func(own *project.Criteria) bool { return slices.ContainsFunc(own.Conditions, condition.Equal) })
		if known || condition.Code() == "" {
			continue
		}
		if err := bind.ConfineCondition(ctx, e.shared.mart, condition.Code()); err != nil {
			return project.Problemf("condition %d: %v", i+1, err)
		}
	}
	return nil
}

// RemoveCriteriaRequest names a criteria, as it was listed.
type RemoveCriteriaRequest struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// RemoveCriteria takes a criteria that no object uses out of the project file.
func (e *Engine) RemoveCriteria(_ context.Context, r RemoveCriteriaRequest) (Nothing, error) {
	return Nothing{}, e.project.RemoveCriteria(r.Name, r.Version)
}

// AttachCriteriaRequest asks to limit an object to a criteria or, with none, to lift its limit.
type AttachCriteriaRequest struct {
	Object   string `json:"object"`
	Criteria string `json:"criteria,omitempty"`
}

// AttachCriteria changes the project file. The object's next refresh brings its rows in line.
func (e *Engine) AttachCriteria(_ context.Context, r AttachCriteriaRequest) (Nothing, error) {
	return Nothing{}, e.project.AttachCriteria(r.Object, r.Criteria)
}

// CountRequest asks how many of an object's rows meet conditions, which need not be saved.
type CountRequest struct {
	Object     string              `json:"object"`
	Conditions []project.Condition `json:"conditions"`
}

// Count asks a table's source, or runs an entity's SQL. It changes nothing.
func (e *Engine) Count(ctx context.Context, r CountRequest) (counted load.Counted, err error) {
	name, err := e.project.Resolve(r.Object)
	if err != nil {
		return counted, err
	}
	criteria := &project.Criteria{Name: "preview", Conditions: r.Conditions}
	if err := e.checkCriteria(ctx, criteria); err != nil {
		return counted, err
	}
	err = e.withLoader(ctx, reading, func(l *load.Loader) (err error) {
		counted, err = l.Count(ctx, l.Graph.Node(name), criteria.Where)
		return err
	})
	return counted, e.project.ConcealError(err)
}
