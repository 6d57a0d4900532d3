package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"time"

	"github.com/gorilla/schema"

	"tidemark/internal/engine"
	"tidemark/internal/project"
)

// userHeader names, URL-encoded, who the log should say asked.
const userHeader = "Tidemark-User"

// answerWait is how long a client gets to read a whole answer, during which it counts as a request.
const answerWait = 2 * time.Minute

var queryDecoder = func() *schema.Decoder {
	decoder := schema.NewDecoder()
	decoder.SetAliasTag("json")
	return decoder
}()

// offer gives an operation its routes: POST with a JSON body and, if it only reads, GET with parameters.
func offer[Request, Result any](s *server, op engine.Operation[Request, Result]) {
	e := endpoint{
		method: http.MethodPost, path: apiPath + op.Name, summary: op.Summary, needs: operator, class: op.Class,
		request: reflect.TypeFor[Request](), result: reflect.TypeFor[Result](),
	}
	e.handle = s.limited(func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if status, err := decode(w, r, &request); err != nil {
			refuse(w, status, err.Error())
			return
		}
		user, _ := url.QueryUnescape(r.Header.Get(userHeader))
		acting := s.engine().Confined().As(fmt.Sprintf("%.100s", cmp.Or(user, "api")))
		if broken := s.project.problem(); broken != nil && roleOf(r) == commandLine { // it must not act on an older project than its user sees
			answer(w, http.StatusConflict, failureOf(broken))
			return
		}
		subject, _ := json.Marshal(request) // plain data cannot fail
		call := &call{server: s, w: w, r: r, class: op.Class, name: op.Name, subject: fmt.Sprintf("%.300s", subject)}
		call.serve(func(ctx context.Context, watcher engine.Watcher) (any, error) {
			result, err := op.Run(acting, ctx, request, watcher)
			if refreshed, ok := any(result).(engine.Refreshed); ok {
				s.metrics.observe(refreshed)
			}
			return result, err
		})
	})
	if op.Class == engine.Reads || op.Class == engine.Lists {
		e.needs = viewer
		byGet := e
		byGet.method = http.MethodGet
		s.endpoints = append(s.endpoints, byGet)
	}
	s.endpoints = append(s.endpoints, e)
}

// offerToOwner offers an operation that writes where its request says. Only the
// command line may ask, whose user could write there with the server's own rights.
func offerToOwner[Request, Result any](s *server, op engine.Operation[Request, Result]) {
	first := len(s.endpoints)
	offer(s, op)
	for i := first; i < len(s.endpoints); i++ {
		s.endpoints[i].needs = commandLine
	}
}

func decode[Request any](w http.ResponseWriter, r *http.Request, request *Request) (status int, err error) {
	if r.Method != http.MethodPost {
		if err = queryDecoder.Decode(request, r.URL.Query()); err != nil {
			err = fmt.Errorf("the parameters are not those that %sopenapi.json describes: %w", apiPath, err)
		}
		return http.StatusBadRequest, err
	}
	// A parameter would be ignored, and a refresh of one object become one of all.
	for name := range r.URL.Query() {
		if name != "wait" {
			return http.StatusBadRequest, fmt.Errorf("a POST takes %q in its JSON body, not as a parameter", name)
		}
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyWait)) // every connection of ours has deadlines
	body, err := io.ReadAll(r.Body)
	_ = control.SetReadDeadline(time.Time{})
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, errors.New("the request is larger than the limit of 1 MiB")
	}
	if err == nil && len(bytes.TrimSpace(body)) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		if err = decoder.Decode(request); err == nil && decoder.InputOffset() < int64(len(bytes.TrimRight(body, " \t\r\n"))) {
			err = errors.New("more follows its first value")
		}
	}
	if err != nil {
		err = fmt.Errorf("the body is not the JSON that %sopenapi.json describes: %w", apiPath, err)
	}
	return http.StatusBadRequest, err
}

// call is one request for an operation.
type call struct {
	*server
	w             http.ResponseWriter
	r             *http.Request
	class         engine.Class
	name, subject string
}

type work func(context.Context, engine.Watcher) (any, error)

func (c *call) serve(run work) {
	if c.class == engine.Works && c.jobs.full() {
		refuseBusy(c.w)
		return
	}
	if c.class == engine.Lists && roleOf(c.r) != commandLine {
		run = c.bounded(run)
		// A client that stops reading its rows would otherwise keep the query open for good.
		_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(c.QueryTime + time.Second))
	}
	switch {
	case c.r.Header.Get("Accept") == eventsType:
		c.stream(run)
	case c.class == engine.Works:
		j := c.jobs.add(c.lifetime, c.name, c.subject)
		go func() {
			result, err := run(j.ctx, j.watcher(engine.Watcher{}))
			c.jobs.finish(j, result, err, false)
		}()
		c.answerJob(j)
	default:
		table := &Table{Rows: []json.RawMessage{}}
		result, err := run(c.r.Context(), engine.Watcher{Rows: tableRows{table}})
		_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(answerWait))
		if err != nil {
			answer(c.w, statusOf(err), failureOf(err))
		} else if c.class == engine.Lists {
			answer(c.w, http.StatusOK, table)
		} else {
			answer(c.w, http.StatusOK, result)
		}
	}
}

func (c *call) answerJob(j *job) {
	status := http.StatusAccepted
	if asksToWait(c.r) && j.await(c.r.Context()) {
		status = http.StatusOK
	}
	state := j.snapshot()
	c.w.Header().Set("Location", apiPath+"jobs/"+state.ID)
	answer(c.w, status, state)
}

func asksToWait(r *http.Request) bool { return r.URL.Query().Get("wait") == "true" }

func statusOf(err error) int {
	if _, mendable := errors.AsType[project.Problems](err); mendable {
		return http.StatusBadRequest
	}
	return http.StatusUnprocessableEntity
}

// stream answers with events as they happen. The work ends when the client hangs up.
func (c *call) stream(run work) {
	out := newEventWriter(c.w)
	ctx, watcher := c.r.Context(), out.watcher()
	if c.class != engine.Works {
		result, err := run(ctx, watcher)
		if roleOf(c.r) != commandLine { // whose reader may be a pager
			_ = out.control.SetWriteDeadline(time.Now().Add(answerWait))
		}
		out.end(result, err)
		return
	}
	j := c.jobs.add(ctx, c.name, c.subject)
	result, err := run(j.ctx, j.watcher(watcher))
	c.jobs.finish(j, result, err, false)
	out.end(result, err)
}
