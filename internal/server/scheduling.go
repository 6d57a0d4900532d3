package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
	"tidemark/internal/project"
	"tidemark/internal/schedule"
)

// tasksOf returns the groups that have a schedule.
func tasksOf(ctx context.Context, e *engine.Engine) (tasks []schedule.Task, err error) {
	statuses, err := e.Overview(ctx, engine.Nothing{})
	for _, g := range e.Project().Groups {
		task := schedule.Task{Name: g.Name, Timing: schedule.Timing{Every: time.Duration(g.Every), Cron: g.Cron, Follow: g.Follow}, LastRun: time.Now()}
		if task.Timing == (schedule.Timing{}) {
			continue
		}
		task.Timing.Zone, _ = time.LoadLocation(cmp.Or(g.TimeZone, e.Project().TimeZone)) // the project has checked it
		// The mart knows when the group last ran: when its oldest member was refreshed.
		for _, s := range statuses {
			if slices.Contains(s.Groups, g.Name) && s.LastRefresh.Before(task.LastRun) {
				task.LastRun = s.LastRefresh
			}
		}
		tasks = append(tasks, task)
	}
	return tasks, err
}

// runGroup is one scheduled run, as a job.
func (s *server) runGroup(ctx context.Context, name string, except []string) (outcome schedule.Outcome) {
	e := s.engine().As("scheduler")
	j := s.jobs.add(ctx, "refresh", "group "+name)
	refreshed, err := e.Refresh(j.ctx, engine.RefreshRequest{Group: name, Scheduled: true, Except: except}, j.watcher(engine.Watcher{}))
	s.metrics.observe(refreshed)
	var messages []string
	for _, load := range refreshed.Objects {
		if load.Error != "" {
			outcome.Failed = append(outcome.Failed, load.Name)
		}
		if load.Status == mart.Failed {
			messages = append(messages, load.Name+": "+load.Error)
		}
	}
	for _, output := range refreshed.Outputs {
		if output.Error != "" {
			outcome.Failed, messages = append(outcome.Failed, "output "+output.Name), append(messages, output.Name+": "+output.Error)
		}
	}
	if err == nil && except == nil {
		verdicts, failure := e.Verify(j.ctx, engine.VerifyRequest{Group: name}, engine.Watcher{})
		for _, v := range verdicts {
			if v.Damaged() || v.Error != "" {
				outcome.Failed = append(outcome.Failed, "verify "+v.Name)
				messages = append(messages, v.Name+": "+cmp.Or(v.Error, "verify found differences that a refresh would not mend"))
			}
		}
		err = failure
	}
	if outcome.Error = strings.Join(messages, "; "); err != nil {
		outcome = schedule.Outcome{Error: err.Error()}
	} else if outcome.Error != "" {
		err = errors.New(outcome.Error)
	}
	s.jobs.finish(j, refreshed, err, refreshed.Idle && err == nil)
	return outcome
}

// webhookWait bounds how long a group waits for its notice to be taken.
const webhookWait = 10 * time.Second

// Notice is what the webhook receives.
type Notice struct {
	Event string    `json:"event"` // failed or recovered
	Group string    `json:"group"`
	Error string    `json:"error,omitempty"`
	Text  string    `json:"text"` // the same in a sentence, as chat services expect
	At    time.Time `json:"at"`
}

func (s *server) notify(group, failure string) {
	notice := Notice{Event: "recovered", Group: group, Error: failure, At: time.Now().UTC()}
	if failure != "" {
		notice.Event = "failed"
		s.Log.Error("a group failed, and is tried again with backoff", "group", group, "error", failure)
	} else {
		s.Log.Info("a group recovered", "group", group)
	}
	// The error may quote data, which a chat service must not take for markup.
	notice.Text = fmt.Sprintf("Tidemark: the group %s %s.", group, notice.Event)
	if webhook := s.engine().Project().Webhook; webhook.Text != "" || len(webhook.Unset) > 0 {
		if err := post(s.lifetime, webhook, notice); err != nil {
			s.Log.Warn("the webhook was not told", "error", err)
		}
	}
}

func post(ctx context.Context, webhook project.Destination, notice Notice) error {
	if len(webhook.Unset) > 0 {
		return errors.New(project.UnsetMessage(webhook.Unset))
	}
	ctx, cancel := context.WithTimeout(ctx, webhookWait)
	defer cancel()
	body, _ := json.Marshal(notice) // plain data cannot fail
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhook.Text, bytes.NewReader(body))
	var response *http.Response
	if err == nil {
		request.Header.Set("Content-Type", "application/json")
		response, err = http.DefaultClient.Do(request)
	}
	if addressed, ok := errors.AsType[*url.Error](err); ok {
		return addressed.Err // without the URL, which is a secret
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return errors.New("it answered " + response.Status)
	}
	return nil
}
