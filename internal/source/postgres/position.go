package postgres

import "tidemark/internal/source/cursor"

// position is a table's source.Position.
type position struct {
	// The facts under which the rest holds.
	Server     string                 `json:"server"`
	ServerLife string                 `json:"server_life"`
	Definition string                 `json:"definition"`
	Origin     string                 `json:"origin"`
	Attributes string                 `json:"attributes"`
	Inputs     string                 `json:"inputs,omitempty"`
	Members    map[uint32]memberState `json:"members,omitempty"`

	Horizon horizon      `json:"horizon"`
	Floor   cursor.Floor `json:"floor,omitzero"`
	// Rows is how many rows the source held, or -1 if they were not counted.
	Rows int64 `json:"rows"`
	// Alias is the first transaction id that may equal an old row's 32-bit xmin.
	Alias uint64 `json:"alias,omitempty"`
	// Unsure is an id below which the horizon may take a transaction for delivered that was not.
	Unsure uint64 `json:"unsure,omitempty"`

	Capture *captureMark `json:"capture,omitempty"`
}

// drift is what has happened since a position, besides writes to rows.
type drift struct {
	invalid   string   // why the position says nothing of today's rows
	redefined bool     // only its columns make it invalid, so xmin still tells new rows from old
	restarted bool     // the server may have gone back in time
	attached  []member // new, or attached anew
	rewritten []member // truncated or rewritten
	altered   bool     // ALTER TABLE may have given old rows a new xmin
}

func (r *read) driftSince(p position) (d drift) {
	s := r.snapshot
	switch {
	case p.Server != s.server:
		d.invalid = "this is another server or database"
	case p.Origin != r.origin():
		d.invalid = "the table was replaced, or its key or grants changed"
	case !(window{p.Horizon.Low, s.window.high}).usable():
		d.invalid = "the server's transaction ids went back, or too far ahead to compare"
	case p.Definition != r.definition, r.Where != "" && p.Attributes != r.attributes():
		d.invalid, d.redefined = "its columns or their types changed", true
	}
	d.restarted = p.ServerLife != s.serverLife
	for _, m := range r.relation.Members {
		switch was, known := p.Members[m.OID]; {
		case !known || was.Link != m.Link:
			d.attached = append(d.attached, m)
		case was.File != m.File:
			d.rewritten = append(d.rewritten, m)
			d.altered = d.altered || was.Layout != m.Layout
		}
	}
	return d
}

// doubt says why neither xmin nor a cursor can be trusted this time, or is empty.
func (d drift) doubt() string {
	if d.invalid == "" && d.restarted {
		return "the server was restarted or promoted, and may have lost or regained rows"
	}
	return d.invalid
}

// maxSeenRuns bounds what is remembered of writers where forgetting only means reading their rows again.
const maxSeenRuns = 2000

// nextPosition is the position after the read.
func (r *read) nextPosition() position {
	s := r.snapshot
	p := position{Server: s.server, ServerLife: s.serverLife, Definition: r.definition, Inputs: r.mark.inputs,
		Members: map[uint32]memberState{}, Origin: r.origin(), Attributes: r.attributes(), Rows: r.total, Alias: r.alias, Capture: r.next}
	if r.positionOnly() {
		p.Rows = -1
	}
	for _, m := range r.relation.Members {
		p.Members[m.OID] = m.memberState
	}
	if r.byInserts { // which do not tell the rows' xmin
		p.Horizon, p.Unsure = s.visible.horizon(), s.window.high
		return p
	}
	if r.seenHolds && r.previous.Unsure > s.window.low {
		p.Unsure = r.previous.Unsure
	}
	if r.seenHolds {
		r.writers = append(r.writers, r.previous.Horizon.writers()...)
	}
	if p.Horizon = newHorizon(s.window, r.writers); len(p.Horizon.Seen) > maxSeenRuns && len(r.key) > 0 {
		p.Horizon.Seen = nil
	}
	if r.mark.value != "" && r.mark.distrust == "" && r.mark.of == r.identity() {
		p.Floor = r.floor().Advanced(r.mark.value, s.open)
	}
	return p
}

// floor returns the previous floor, unless the cursor may have started over since.
func (r *read) floor() cursor.Floor {
	f := r.previous.Floor
	if r.drift.doubt() != "" || r.drift.rewritten != nil || r.mark.distrust != "" || r.mark.inputs != r.previous.Inputs ||
		f.Above(r.mark.value) {
		return cursor.Floor{}
	}
	return f
}
