package schedule

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"
)

func TestCronAcrossClockChanges(t *testing.T) {
	for _, c := range []struct{ zone, cron, from, want string }{
		{"Europe/Oslo", "30 2 * * *", "2026-03-28T12:00:00Z", "03-29 03:00 CEST, 03-30 02:30 CEST"},
		{"Europe/Oslo", "30 2 * * *", "2026-10-24T12:00:00Z", "10-25 02:30 CEST, 10-26 02:30 CET"},
		{"America/New_York", "30 2 * * *", "2026-03-07T12:00:00Z", "03-08 03:00 EDT, 03-09 02:30 EDT"},
		{"America/New_York", "0,30 1-2 * * *", "2026-03-08T06:10:00Z", "03-08 01:30 EST, 03-08 03:00 EDT, 03-09 01:00 EDT"},
		{"America/New_York", "30 1 * * *", "2026-10-31T12:00:00Z", "11-01 01:30 EDT, 11-02 01:30 EST"},
		{"Europe/Oslo", "30 * * * *", "2026-10-24T23:45:00Z", "10-25 02:30 CEST, 10-25 02:30 CET, 10-25 03:30 CET"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		at, _ := time.Parse(time.RFC3339, c.from)
		var got []string
		for range strings.Count(c.want, ",") + 1 {
			at = Timing{Cron: c.cron, Zone: zone}.Next(at, at)
			got = append(got, at.In(zone).Format("01-02 15:04 MST"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%+v gave %v", c, got)
		}
	}
}

// simulate runs tasks on a fake clock, and returns what happened to each, by the second.
func simulate(t *testing.T, length time.Duration, tasks func() []Task, run func(task string, at time.Duration, except []string) Outcome) map[string]string {
	events := map[string]string{}
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		start := time.Now()
		note := func(task, event string) {
			mu.Lock()
			defer mu.Unlock()
			events[task] = strings.TrimSpace(events[task] + " " + event)
		}
		s := &Scheduler{
			Run: func(_ context.Context, task string, except []string) Outcome {
				note(task, fmt.Sprint(time.Since(start).Seconds())+strings.Repeat("-", len(except)))
				return run(task, time.Since(start), except)
			},
			Changed: func(task, failure string) { note(task, "["+failure+"]") },
		}
		ctx, cancel := context.WithTimeout(t.Context(), length)
		defer cancel()
		s.Set(ctx, tasks())
		s.Wait()
	})
	return events
}

func TestRunsNeitherOverlapNorPileUp(t *testing.T) {
	got := simulate(t, 25500*time.Millisecond, func() []Task {
		return []Task{
			{Name: "slow", Timing: Timing{Every: 2 * time.Second}},
			{Name: "missed", Timing: Timing{Every: 10 * time.Second}, LastRun: time.Now().Add(-time.Hour)},
			{Name: "recent", Timing: Timing{Every: 10 * time.Second}, LastRun: time.Now().Add(-time.Second)},
		}
	}, func(task string, at time.Duration, _ []string) Outcome {
		if task == "slow" && at == 0 {
			time.Sleep(21 * time.Second)
		}
		return Outcome{}
	})
	if want := "map[missed:0 10 20 recent:9 19 slow:0 21 23 25]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestFailuresBackOffAndSpareTheHealthy(t *testing.T) {
	got := simulate(t, 19*time.Second, func() []Task {
		return []Task{{Name: "whole", Timing: Timing{Every: time.Hour}}, {Name: "part", Timing: Timing{Every: 3 * time.Second}}}
	}, func(task string, at time.Duration, except []string) Outcome {
		switch {
		case at > 10*time.Second || except != nil:
			return Outcome{}
		case task == "part":
			return Outcome{Error: "down", Failed: []string{"x"}}
		}
		return Outcome{Error: "down"}
	})
	if want := "map[part:0 [down] 2 5- 6 9- 12- 14 [] 17 whole:0 [down] 2 6 14 []]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
