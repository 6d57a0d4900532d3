package server

import (
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"tidemark/internal/engine"
	"tidemark/internal/load"
	"tidemark/internal/mart"
	"tidemark/internal/schema"
)

// eventsType, as a request's Accept header, asks for an answer of Events, one a line.
const eventsType = "application/x-ndjson"

// Event is one line of a streamed answer. The last has Done set, and the result or the failure.
type Event struct {
	Progress *load.Progress `json:"progress,omitempty"`
	Batch    *mart.Record   `json:"batch,omitempty"`
	Columns  schema.Columns `json:"columns,omitempty"`
	Levels   int            `json:"levels,omitempty"`
	// Row is each value as text, or null.
	Row    []*string       `json:"row,omitempty"`
	Done   bool            `json:"done,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Failure
}

// eventWait is how long a client may leave a report of progress unread before the work goes on without it.
const eventWait = 10 * time.Second

type eventWriter struct {
	mu      sync.Mutex
	control *http.ResponseController
	encoder *json.Encoder
	levels  int
}

func newEventWriter(w http.ResponseWriter) *eventWriter {
	w.Header().Set("Content-Type", eventsType)
	return &eventWriter{control: http.NewResponseController(w), encoder: json.NewEncoder(w)}
}

// report sends an event at once. A client that has gone shows in the request's context.
func (out *eventWriter) report(event Event) {
	out.mu.Lock()
	defer out.mu.Unlock()
	_ = out.control.SetWriteDeadline(time.Now().Add(eventWait))
	_, _ = out.encoder.Encode(event), out.control.Flush()
	_ = out.control.SetWriteDeadline(time.Time{})
}

func (out *eventWriter) watcher() engine.Watcher {
	return engine.Watcher{
		Progress: func(p load.Progress) { out.report(Event{Progress: &p}) },
		Batch:    func(record mart.Record) { out.report(Event{Batch: &record}) },
		Rows:     out,
	}
}

func (out *eventWriter) Levels(count int) { out.levels = count }

func (out *eventWriter) Columns(columns schema.Columns) error {
	return out.encoder.Encode(Event{Columns: columns, Levels: out.levels})
}

func (out *eventWriter) Row(cells []engine.Cell) error {
	row := make([]*string, len(cells))
	for i := range cells {
		if !cells[i].Null {
			row[i] = &cells[i].Text
		}
	}
	return out.encoder.Encode(struct {
		Row []*string `json:"row"`
	}{row})
}

func (out *eventWriter) end(result any, err error) {
	event := Event{Done: true, Failure: failureOf(err)}
	if err == nil {
		event.Result, _ = json.Marshal(result) // plain data cannot fail
	}
	_ = out.encoder.Encode(event) // the client has gone
}
